package redisstore_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
)

// lineItems is a JSON answer of about this size, whose ids do not compress.
func lineItems(size int) []byte {
	body := []byte("[")
	for len(body) < size-130 {
		body = fmt.Appendf(body, `{"id":%q,"amount":%d,"currency":"EUR","status":"succeeded","created":%d},`,
			uuid.NewString(), rand.IntN(100_000), 1_700_000_000+rand.IntN(1e6))
	}
	return append(body, "{}]"...)
}

var _ = Describe("The cost to Redis", func() {
	if !*measure {
		return
	}
	DescribeTable("of an answer", func(size, count int) {
		server := redistest.Start(redistest.Redis)
		s := open(redisstore.Options{URL: server.URL()})
		stat := func(section, name string) float64 {
			value, err := strconv.ParseFloat(server.Client.InfoMap(ctx).Item(section, name), 64)
			Expect(err).NotTo(HaveOccurred())
			return value
		}
		cpuOf := func(step func()) time.Duration {
			before := stat("CPU", "used_cpu_user") + stat("CPU", "used_cpu_sys")
			for range count {
				step()
			}
			return time.Duration((stat("CPU", "used_cpu_user") + stat("CPU", "used_cpu_sys") - before) * float64(time.Second) / float64(count))
		}

		c, ending := newClaim(), record.Ending{State: record.Completed, Answer: &record.Answer{Status: 201, Body: lineItems(size)}}
		c.ID.Keyspace, c.Request.RequestID = "wallet", uuid.NewString()
		s.run(c, ending)
		empty := stat("Memory", "used_memory")
		first := cpuOf(func() { s.run(retry(c, withKey(uuid.NewString())), ending) })
		memory := (stat("Memory", "used_memory") - empty) / float64(count)
		replay := cpuOf(func() { s.lose(retry(c)) })
		AddReportEntry("cost", fmt.Sprintf("%d bytes: memory %.0f bytes, CPU %v for a first request and %v for a replay", len(ending.Answer.Body), memory, first, replay))
	}, Entry(nil, 260, 20_000), Entry(nil, 10<<10, 5000), Entry(nil, 500<<10, 200))
})
