// Command fiber is the benchmark's service with gofiber's idempotency middleware inside it: fiber ADDRESS REDIS_URL
package main

import (
	"log/slog"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/idempotency"
	"github.com/gofiber/storage/redis/v3"
)

func main() {
	var runs atomic.Int64
	app := fiber.New()
	app.Use(idempotency.New(idempotency.Config{KeyHeader: "Idempotency-Key", Storage: redis.New(redis.Config{URL: os.Args[2]})}))
	app.Get("/runs", func(c fiber.Ctx) error { return c.SendString(strconv.FormatInt(runs.Load(), 10)) })
	app.Post("/*", func(c fiber.Ctx) error {
		runs.Add(1)
		return c.Status(fiber.StatusCreated).Type("json").Send(c.Body())
	})
	slog.Error("stopped", slog.Any("error", app.Listen(os.Args[1], fiber.ListenConfig{DisableStartupMessage: true})))
	os.Exit(1)
}
