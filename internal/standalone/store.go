package standalone

import (
	"context"
	"crypto/rand"
	"net/url"
	"time"

	"github.com/alicebob/miniredis/v2"
)

const clockTick = 100 * time.Millisecond

// startEmbeddedStore serves an in-memory Redis until ctx ends, and returns its URL.
func startEmbeddedStore(ctx context.Context) (string, error) {
	store, password := miniredis.NewMiniRedis(), rand.Text()
	store.RequireAuth(password)
	if err := store.Start(); err != nil {
		return "", err
	}
	location := url.URL{Scheme: "redis", User: url.UserPassword("", password), Host: store.Addr()}

	go func() {
		defer store.Close()
		// Its keys age only when they are told to.
		for last := time.Now(); ctx.Err() == nil; {
			time.Sleep(clockTick)
			now := time.Now()
			store.FastForward(now.Sub(last))
			last = now
		}
	}()
	return location.String(), nil
}
