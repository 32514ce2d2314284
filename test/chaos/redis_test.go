package chaos_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

var _ = Describe("A proxy, Detached and Inline,", Label("redis"), Ordered, ContinueOnFailure, func() {
	var bed *Bed
	var redis *redistest.Server
	var link *redistest.Link
	BeforeAll(func() {
		redis = newRedis("maxmemory-policy allkeys-lru")
		redis.Kill()
		link = redistest.NewLink(redis.Addr)
		bed = Start(Options{Policy: eachExecution, Redis: link.URL(), Flags: []string{"--redis-timeout", "10s"}})
	})
	BeforeEach(func() { bed.Service.Reset() })

	It("starts without Redis, and recovers by itself", func() {
		requests := payments("pay")
		Expect(sendAll(bed, requests)).To(HaveEach(BeProblem(503, "store-unavailable")))
		Expect(bed.Metric("hapax_store_up")).To(BeZero())
		Expect(bed.Service.Runs()).To(BeZero())

		redis.Restart()
		for _, request := range requests {
			Eventually(bed.Send).WithArguments(request).Should(BeFresh(201))
		}
		Eventually(bed.Metric).WithArguments("hapax_store_up").Should(Equal(1.0))
		Expect(bed.Service.Runs()).To(Equal(len(requests)))
	})

	It("warns of a Redis that may evict", func() {
		Eventually(bed.Replicas[0].Err).Should(gbytes.Say("level=WARN.*REDIS MAY EVICT.*noeviction"))
		Eventually(bed.Metric).WithArguments("hapax_store_evicting").Should(Equal(1.0))
	})

	It("starts nothing while Redis is full, but stores and replays what has begun", func() {
		begun, refused := payments("pay"), payments("pay")
		calls, gate := underWay(bed, begun)
		redis.Do("CONFIG", "SET", "maxmemory-policy", "noeviction", "maxmemory", 1)
		gate.Open()
		expectAnsweredAndKept(bed, calls, begun)
		Expect(sendAll(bed, refused)).To(HaveEach(BeProblem(503, "store-unavailable")))
		Expect(bed.Service.Runs()).To(Equal(len(begun)))

		redis.Do("CONFIG", "SET", "maxmemory", 0)
		Expect(sendAll(bed, refused)).To(HaveEach(BeFresh(201)))
	})

	// By then the key may have been given to another run.
	It("starts nothing once the route's timeout is over", func() {
		link.Intercept(func(command redistest.Command) redistest.Fate {
			if command.Key() != "" {
				time.Sleep(1100 * time.Millisecond)
			}
			return redistest.Deliver
		})
		var calls []*Call
		for _, request := range payments("hurried") {
			calls = append(calls, bed.Begin(request))
		}
		for i, call := range calls {
			Expect(call.Wait()).To(BeProblem(503, "store-unavailable"), executions[i])
		}
		Expect(bed.Service.Runs()).To(BeZero())
	})
})
