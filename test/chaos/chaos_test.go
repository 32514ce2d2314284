package chaos_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
)

var _ = Describe("Clients that time out and retry", func() {
	It("get one run and one answer for each key, whatever breaks", Label("schedule"), func() {
		r := newFaultyRig()
		stop := r.crowd(sized(12, 48), unruly)
		r.torment(func() bool { return r.requests() >= sized(500, 100_000) && r.faultCount() >= sized(0, 200) }, proxyFaults, redisFaults)
		stop()
		r.expectSound()
	})

	if *long {
		It("lose no detached answer to trouble with Redis alone", Label("schedule"), func() {
			r := newFaultyRig()
			stop := r.crowd(24, unruly)
			r.torment(func() bool { return r.faultCount() >= 24 }, redisFaults)
			stop()
			r.expectSound()
		})
	}
})

var _ = It("A graceful restart of each replica in turn fails no request", Label("restart"), func() {
	// A busy machine must not pass for an outage of Redis, nor for a replica's death.
	r := newRig(testbed.Options{Redis: newRedis().URL(), Flags: []string{"--drain-delay", "2s", "--lease", "15s", "--redis-timeout", "15s"}})
	stop := r.crowd(sized(8, 32), calm)
	for range sized(1, 3) {
		for _, replica := range r.bed.Replicas {
			r.awaitRequests(100)
			replica.Drain()
			replica.Restart()
			r.awaitHealthy()
		}
	}
	stop()
	r.expectSound()
	Expect(r.answerKinds()).To(HaveEach(BeElementOf("first", "replay", "in-progress")))
})
