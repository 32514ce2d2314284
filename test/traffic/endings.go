package traffic

import (
	"fmt"
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

// endingSpecs are about what a run leaves under its key.
func (s *scene) endingSpecs() {
	if s.detached {
		It("lets the service finish after the caller has left, and gives the retry its answer", func() {
			saved := s.Metric("hapax_answers_saved_total")
			call, gate := s.underWay(s.payment())
			call.Leave()
			Consistently(gate.Cancelled, "500ms").Should(BeZero())
			Expect(s.Send(s.payment())).To(BeProblem(409, "in-progress"))

			gate.Open()
			Expect(s.settled(s.payment())).To(BeReplay(201))
			Expect(gate.Cancelled()).To(BeZero())
			Eventually(func() float64 { return s.Metric("hapax_answers_saved_total") }).Should(Equal(saved + 1))
			s.expectRuns(1)
		})
	} else {
		It("loses the answer when the caller leaves, and does not run the retry", func() {
			call, gate := s.underWay(s.payment())
			call.Leave()
			Eventually(gate.Cancelled).Should(Equal(1))
			gate.Open()
			Expect(s.settled(s.payment())).To(BeProblem(500, "outcome-unknown"))
			s.expectRuns(1)
		})
	}

	It("frees the key of a request whose connection was refused", func() {
		s.Service.Close()
		// A request that still finds an open connection is reset, so first let Envoy see them close.
		Eventually(s.Send).WithArguments(Request{Target: "/unprotected"}).Should(HaveField("Body", ContainSubstring("connection failure")))
		Consistently(s.Send, "50ms").WithArguments(s.payment()).Should(BeFresh(503))
		s.Service.Listen()
		Expect(s.Send(s.payment())).To(BeFresh(201))
		s.expectRuns(1)
	})

	DescribeTable("reads the status by releaseOn and failOn", func(path string, status int, runsAgain bool) {
		s.Service.Answer(Status(status))
		first := s.Send(s.to(path))
		Expect(first).To(BeFresh(status))
		s.Service.Answer(Created)
		if runsAgain {
			Expect(s.Send(s.to(path))).To(BeFresh(201))
		} else {
			Expect(s.Send(s.to(path))).To(BeReplayOf(first))
		}
	},
		func(path string, status int, runsAgain bool) string {
			return fmt.Sprint(path, " ", status, " runs again: ", runsAgain)
		},
		Entry(nil, "/payments", 401, true),
		Entry(nil, "/payments", 403, true),
		Entry(nil, "/payments", 429, true),
		Entry(nil, "/payments", 402, false),
		Entry(nil, "/payments", 503, false),
		Entry(nil, "/codes", 402, true),
		Entry(nil, "/codes", 302, true),
		Entry(nil, "/codes", 500, false),
	)

	It("frees a key for any request, as releaseOn beats failOn", func() {
		s.Service.Answer(Status(404))
		s.Send(s.to("/codes"))
		Expect(s.Send(s.to("/codes/other"))).To(BeFresh(404))
	})

	It("puts back the failure that a freed attempt replaced", func() {
		s.Service.Answer(Status(500))
		s.Send(s.to("/retry"))
		s.Service.Answer(Status(429))
		Expect(s.Send(s.to("/retry"))).To(BeFresh(429))
		Expect(s.Send(s.to("/retry/other"))).To(BeProblem(422, "key-reused"))
	})

	DescribeTable("blocks the key of a run that gave no whole answer", func(answer http.HandlerFunc) {
		s.Service.Answer(answer)
		if first, err := s.Begin(s.payment()).Result(); err == nil {
			Expect(first.Status).To(BeNumerically(">=", 500))
		}
		s.Service.Answer(Created)
		Expect(s.settled(s.payment())).To(BeProblem(500, "outcome-unknown"))
		s.expectRuns(1)
	},
		Entry("a reset", http.HandlerFunc(hangUp)),
		Entry("cut off after the headers", cutOffAfter("100", "")),
		Entry("cut off short of its length", cutOffAfter("100", "half")),
		Entry("cut off short of a great length", cutOffAfter("1000000", filler(700<<10))),
		Entry("cut off after its first chunk", cutOffAfter("", "first")),
	)

	It("ends a run at its timeout", func() {
		call, gate := s.underWay(s.to("/hurried"))
		Expect(call.Wait()).To(BeProblem(504, "outcome-unknown"))
		Eventually(gate.Cancelled).Should(Equal(1))
		Expect(s.Send(s.to("/hurried"))).To(BeProblem(500, "outcome-unknown"))
		s.expectRuns(1)
	})

	It("ends a run whose answer stalls at its timeout", func() {
		s.Service.Answer(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "first")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		})
		if first, err := s.Begin(s.to("/hurried")).Result(); err == nil {
			Expect(first).To(BeProblem(504, "outcome-unknown"))
		}
		Expect(s.Send(s.to("/hurried"))).To(BeProblem(500, "outcome-unknown"))
	})

	It("does not let a caller make Envoy retry", func() {
		s.Service.Answer(Status(503))
		request := s.payment()
		request.Header = http.Header{"X-Envoy-Retry-On": {"5xx"}, "X-Envoy-Max-Retries": {"3"}, "X-Forwarded-For": {"127.0.0.1"}}
		Expect(s.Send(request)).To(BeFresh(503))
		s.expectRuns(1)
	})
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func cutOffAfter(length, start string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if length != "" {
			w.Header().Set("Content-Length", length)
		}
		_, _ = io.WriteString(w, start)
		_ = http.NewResponseController(w).Flush()
		hangUp(w, r)
	}
}
