package traffic

import (
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

// outageSpecs come last, since they leave the scene without proxies.
func (s *scene) outageSpecs() {
	cut := func(redistest.Command) redistest.Fate { return redistest.Cut }
	recovered := func() {
		GinkgoHelper()
		s.link.Heal()
		Eventually(func(g Gomega) {
			for range 4 * len(s.Replicas) {
				g.Expect(s.Send(Request{Target: "/payments", Key: NewKey()})).To(BeFresh(201))
			}
			g.Expect(s.Metric("hapax_pending_writes")).To(BeZero())
		}).Should(Succeed())
		s.Service.Reset()
	}

	It("runs a request once if the reply to its claim is lost", func() {
		var lost atomic.Bool
		s.onScript(1, func() redistest.Fate { lost.Store(true); return redistest.LoseReply })
		first := s.Send(s.payment())
		Expect(first).To(BeFresh(201))
		Expect(lost.Load()).To(BeTrue())
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
		s.expectRuns(1)
	})

	It("gives the caller its answer if Redis fails in mid-run, and stores it later", func() {
		call, gate := s.underWay(s.payment())
		s.link.Intercept(cut)
		gate.Open()
		first := call.Wait()
		Expect(first).To(BeFresh(201))
		Expect(s.Metric("hapax_pending_writes")).To(Equal(1.0))

		recovered()
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
	})

	It("refuses protected requests while Redis is down, unless told to allow them", func() {
		s.link.Intercept(cut)
		Expect(s.Send(s.payment())).To(BeProblem(503, "store-unavailable"))
		s.expectRuns(0)
		Expect(s.Send(Request{Target: "/unprotected"})).To(BeFresh(201))
		Expect(s.Send(Request{Target: "/lenient", Key: NewKey()})).To(BeFresh(201))
		Expect(s.Metric("hapax_requests_total", "route=lenient", "outcome=bypassed")).To(Equal(1.0))

		recovered()
		Expect(s.Send(s.payment())).To(BeFresh(201))
	})

	It("refuses protected requests while the proxy is down", func() {
		for _, replica := range s.Replicas {
			replica.Crash()
		}
		s.Replicas = nil
		for _, path := range []string{"/payments", "/optional", "/lenient/../payments"} {
			Expect(s.Send(s.to(path))).To(BeFresh(503), path)
		}
		s.expectRuns(0)

		if !s.gateway {
			for _, request := range []Request{s.to("/unprotected"), s.to("/lenient"), {Target: "/optional"}, {Method: "GET", Target: "/payments"}} {
				Expect(s.Send(request)).To(BeFresh(201), request.Target)
			}
		}
	})
}
