package chaos_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

var _ = Describe("A full replica, Detached and Inline,", Label("overload"), Ordered, ContinueOnFailure, func() {
	// 8 MiB allow 256 requests of 32 KiB.
	const mostRequests = 256
	var bed *Bed
	BeforeAll(func() {
		bed = Start(Options{Policy: eachExecution, Flags: []string{"--max-buffered", "8Mi", "--max-waiters", "2", "--redis-timeout", "10s"}})
	})
	BeforeEach(func() { bed.Service.Reset() })
	AfterEach(func() { awaitIdle(bed) })

	It("refuses a request before it claims its key, and none that it has claimed", func() {
		var admitted []Request
		for len(admitted) < mostRequests {
			admitted = append(admitted, payments("pay")...)
		}
		calls, gate := underWay(bed, admitted)
		refused := payments("pay")
		Expect(sendAll(bed, refused)).To(HaveEach(BeProblem(503, "overloaded")))
		Expect(bed.Redis.Do("EXISTS", redisKey(refused[0].Key), redisKey(refused[1].Key))).To(Equal("0"))

		gate.Open()
		expectAnsweredAndKept(bed, calls, admitted)
		Expect(sendAll(bed, refused)).To(HaveEach(BeFresh(201)))
		Expect(bed.Service.Runs()).To(Equal(len(slices.Concat(admitted, refused))))
	})

	It("lets only so many duplicates wait", func() {
		requests := payments("patient")
		firsts, gate := underWay(bed, requests)
		waiters := []*Call{bed.Begin(requests[0]), bed.Begin(requests[1])}
		Eventually(bed.Metric).WithArguments("hapax_waiters").Should(Equal(2.0))
		Expect(sendAll(bed, requests)).To(HaveEach(BeProblem(503, "overloaded")))

		gate.Open()
		for i, waiter := range waiters {
			Expect(waiter.Wait()).To(BeReplayOf(firsts[i].Wait()))
		}
		Expect(bed.Service.Runs()).To(Equal(len(requests)))
	})
})
