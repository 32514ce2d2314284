package traffic

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

func observeSpecs(plane DataPlane) {
	s := &scene{}
	BeforeAll(func() {
		s.Bed = Start(Options{Plane: plane.Plane, Policy: Policy(`
  mode: Observe
  waitForResult: 1m
  scope: [{from: Shared}]
  routes:
  - {name: pay, path: {value: /payments}}
  - {name: hurried, path: {value: /hurried}, timeout: 1s}`)})
	})
	BeforeEach(func() {
		s.key = NewKey()
		s.Service.Reset()
	})
	count := func(outcome string) float64 {
		return s.Metric("hapax_requests_total", "mode=observe", "outcome="+outcome)
	}

	// passes checks that a request and its answer are as on a path that no route has, and that it counts as outcome.
	passes := func(request Request, outcome string) {
		GinkgoHelper()
		s.Service.Reset()
		s.Service.Answer(answerWith(201, "secret"+filler(100<<10), "Set-Cookie", "a=1"))
		before, observed := count(outcome), s.Send(request)
		request.Target = "/unwatched"
		direct := s.Send(request)
		Expect(observed).To(BeFresh(direct.Status))
		Expect(observed.Body).To(Equal(direct.Body))
		Expect(meaningful(observed.Header)).To(Equal(meaningful(direct.Header)))

		visits := s.Service.Visits()
		Expect(visits).To(HaveLen(2))
		Expect(string(visits[0].Body)).To(Equal(request.Body))
		visits[0].Header.Del("X-Request-Id")
		visits[1].Header.Del("X-Request-Id")
		Expect(visits[0].Header).To(Equal(visits[1].Header))
		if outcome != "" {
			Eventually(count).WithArguments(outcome).Should(Equal(before + 1))
		}
	}

	It("changes nothing, and counts what Enforce would have done", func() {
		request := s.payment()
		request.Header = http.Header{"X-Hapax-Note": {"kept"}}
		passes(request, "executed")
		passes(request, "replayed")
		request.Body = `{"amount":999}`
		passes(request, "key_reused")
		request.Key = ""
		passes(request, "key_missing")
		passes(Request{Target: "/payments", Key: NewKey(), Body: filler(900 << 10)}, "executed")
		passes(Request{Target: "/payments", Key: NewKey(), Body: filler(3 << 20)}, "too_large")
		passes(Request{Target: "/payments", Key: NewKey(), Body: filler(3 << 20), ChunkSize: 10_000}, "skipped")
	})

	It("keeps its records apart, and without bodies", func(ctx SpecContext) {
		keys := s.Redis.Client.Keys(ctx, "*").Val()
		Expect(keys).To(HaveEach(HavePrefix("hapax:observed:")))
		for _, key := range keys {
			Expect(len(s.Redis.Do("get", key))).To(BeNumerically("<", 300))
		}
	})

	It("does not hold a duplicate back", func() {
		first, gate := s.underWay(s.payment())
		duplicate := s.Begin(s.payment())
		Eventually(s.Service.Runs).Should(Equal(2))
		gate.Open()
		Expect([]Response{first.Wait(), duplicate.Wait()}).To(HaveEach(BeFresh(201)))
		Expect(count("in_progress")).To(Equal(1.0))
	})

	It("does not end a run at its timeout", func() {
		call, gate := s.underWay(s.to("/hurried"))
		Eventually(count).WithArguments("unknown").Should(Equal(1.0))
		gate.Open()
		Expect(call.Wait()).To(BeFresh(201))
	})

	It("changes nothing while Redis is down", func() {
		s.Redis.Kill()
		passes(s.payment(), "store_unavailable")
	})

	It("changes nothing while the proxy is down", func() {
		s.Replicas[0].Crash()
		s.Replicas = nil
		passes(s.payment(), "")
		passes(Request{Target: "/payments", Key: NewKey(), Body: filler(3 << 20)}, "")
	})
}
