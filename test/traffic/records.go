package traffic

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

// recordSpecs are about what a request finds under its key.
func (s *scene) recordSpecs() {
	It("runs a payment once, replays it, and refuses another amount or no key", func() {
		order := Request{Target: "/payments", Key: "order-001", Body: `{"amount":100}`}
		first := s.Send(order)
		Expect(first).To(BeFresh(201))
		Expect(s.Send(order)).To(BeReplayOf(first))

		order.Body = `{"amount":999}`
		Expect(s.Send(order)).To(BeProblem(422, "key-reused"))
		order.Key = ""
		Expect(s.Send(order)).To(BeProblem(400, "key-missing"))
		s.expectRuns(1)
	})

	It("words a refusal for RFC 9457 and for Stripe's clients, and echoes nothing", func() {
		request := s.payment()
		s.Send(request)
		request.Body = `{"card":"4242"}`
		refusal := s.Send(request)

		var problem struct {
			Type, Title, Detail string
			Error               struct{ Type, Code, Message string }
		}
		Expect(json.Unmarshal([]byte(refusal.Body), &problem)).To(Succeed())
		Expect(problem.Type).To(Equal("https://hapax.dev/problems/key-reused"))
		Expect(problem.Detail).To(ContainSubstring("use a new key"))
		Expect(problem.Error.Type).To(Equal("idempotency_error"))
		Expect(problem.Error.Code).To(Equal("key-reused"))
		Expect(problem.Error.Message).To(HavePrefix(problem.Title))
		Expect(refusal.Body).NotTo(Or(ContainSubstring("4242"), ContainSubstring(s.key)))
	})

	It("answers 409 while the first request runs, but 422 to another request", func() {
		call, gate := s.underWay(s.payment())
		duplicate := s.Send(s.payment())
		Expect(duplicate).To(BeProblem(409, "in-progress"))
		Expect(duplicate.Header.Get("Retry-After")).To(Equal("1"))
		Expect(s.Send(s.to("/payments/other"))).To(BeProblem(422, "key-reused"))

		gate.Open()
		first := call.Wait()
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
		s.expectRuns(1)
	})

	It("runs once for 50 requests at once over three replicas", func() {
		gate := s.Service.Hold()
		refused := func(replica *Replica) float64 {
			return Scrape(replica.MetricsAddr, "hapax_requests_total", "route=codes", "outcome=in_progress")
		}
		var calls []*Call
		for range 50 {
			calls = append(calls, s.Begin(s.to("/codes")))
		}
		Eventually(func() float64 { return s.Metric("hapax_requests_total", "route=codes", "outcome=in_progress") }).Should(Equal(49.0))
		gate.Open()

		statuses := map[int]int{}
		for _, call := range calls {
			statuses[call.Wait().Status]++
		}
		Expect(statuses).To(Equal(map[int]int{201: 1, 409: 49}))
		Expect(s.Replicas).To(HaveEach(WithTransform(refused, BeNumerically(">", 0))))
		s.expectRuns(1)
	})

	It("lets a duplicate wait for the first answer", func() {
		first, gate := s.underWay(s.to("/patient"))
		duplicate := s.Begin(s.to("/patient"))
		Eventually(func() float64 { return s.Metric("hapax_waiters") }).Should(Equal(1.0))
		gate.Open()
		Expect(duplicate.Wait()).To(BeReplayOf(first.Wait()))
		s.expectRuns(1)
	})

	It("gives the key to a waiting duplicate if the first request frees it", func() {
		s.Service.Answer(Status(429))
		first, gate := s.underWay(s.to("/patient"))
		s.Service.Answer(Created)
		duplicate := s.Begin(s.to("/patient"))
		Eventually(func() float64 { return s.Metric("hapax_waiters") }).Should(Equal(1.0))
		gate.Open()
		Expect(first.Wait()).To(BeFresh(429))
		Expect(duplicate.Wait()).To(BeFresh(201))
	})

	It("answers 409 when the wait is over, and forgets a waiter who leaves", func() {
		_, gate := s.underWay(s.to("/impatient"))
		Expect(s.Send(s.to("/impatient"))).To(BeProblem(409, "in-progress"))
		gate.Open()

		s.key = NewKey()
		_, gate = s.underWay(s.to("/patient"))
		waiter := s.Begin(s.to("/patient"))
		Eventually(func() float64 { return s.Metric("hapax_waiters") }).Should(Equal(1.0))
		waiter.Leave()
		Eventually(func() float64 { return s.Metric("hapax_waiters") }).Should(BeZero())
		gate.Open()
	})

	It("replays a failure by default", func() {
		s.Service.Answer(Status(500))
		first := s.Send(s.payment())
		Expect(first).To(BeFresh(500))
		s.Service.Answer(Created)
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
		s.expectRuns(1)
	})

	It("lets one caller run a failure again under onFailed: Retry", func() {
		s.Service.Answer(Status(500))
		Expect(s.Send(s.to("/retry"))).To(BeFresh(500))
		Expect(s.Send(s.to("/retry/other"))).To(BeProblem(422, "key-reused"))

		s.Service.Answer(Created)
		call, gate := s.underWay(s.to("/retry"))
		Expect(s.Send(s.to("/retry"))).To(BeProblem(409, "in-progress"))
		gate.Open()
		second := call.Wait()
		Expect(second).To(BeFresh(201))
		Expect(s.Send(s.to("/retry"))).To(BeReplayOf(second))
		s.expectRuns(2)
	})

	It("runs an unknown outcome again under onUnknown: Retry, once its timeout is over", func() {
		s.Service.Answer(hangUp)
		sent := time.Now()
		s.Send(s.to("/retry"))
		var rerun atomic.Pointer[time.Time]
		s.Service.Answer(func(w http.ResponseWriter, r *http.Request) { rerun.Store(new(time.Now())); Created(w, r) })

		early := s.Send(s.to("/retry"))
		Expect(early).To(BeProblem(409, "outcome-unknown"))
		Expect(early.Header.Get("Retry-After")).To(BeElementOf("1", "2", "3"))
		Eventually(s.Send).WithArguments(s.to("/retry")).WithPolling(200 * time.Millisecond).Should(BeFresh(201))
		Expect(*rerun.Load()).To(BeTemporally(">", sent.Add(3*time.Second-5*time.Millisecond)))
		s.expectRuns(2)
	})

	It("forgets a key after its ttl", func() {
		first := s.Send(s.to("/brief"))
		Expect(s.Send(s.to("/brief"))).To(BeReplayOf(first))
		Eventually(s.Send).WithArguments(s.to("/brief")).WithPolling(200 * time.Millisecond).Should(BeFresh(201))
		s.expectRuns(2)
	})

	DescribeTable("leaves a record that it cannot read alone, even under onUnavailable: Allow", func(stored string) {
		s.store.Do("set", s.redisKey(), stored)
		Expect(s.Send(s.to("/lenient"))).To(BeProblem(503, "store-unavailable"))
		Expect(s.store.Do("get", s.redisKey())).To(Equal(stored))
		s.expectRuns(0)
	},
		Entry("of a newer format", "\x7f"+filler(200)),
		Entry("cut short", "\x01"),
	)

	It("needs two round trips to Redis for a first request, and one for a replay", func() {
		for range 2 * len(s.Replicas) {
			s.Send(Request{Target: "/payments", Key: NewKey()}) // Redis has the scripts after this.
		}
		var commands atomic.Int64
		s.link.Intercept(func(command redistest.Command) redistest.Fate {
			switch command[0] {
			case "ping", "info", "hello", "client": // Health checks, and the start of a connection.
			default:
				commands.Add(1)
			}
			return redistest.Deliver
		})
		first := s.Send(s.payment())
		Expect(commands.Swap(0)).To(BeEquivalentTo(2))
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
		Expect(commands.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("has stored the answer by the time the caller has it, though Redis is slow", func(answer http.HandlerFunc) {
		s.onScript(2, func() redistest.Fate { time.Sleep(150 * time.Millisecond); return redistest.Deliver })
		s.Service.Answer(answer)
		first := s.Send(s.payment())
		Expect(s.Send(s.payment())).To(BeReplayOf(first))
	},
		Entry("a short answer", http.HandlerFunc(Created)),
		Entry("no body", answerWith(204, "")),
		Entry("a long answer", answerWith(200, filler(900<<10))),
		Entry("a chunked answer", answerInChunks("one", "two")),
	)
}

func (s *scene) redisKey() string {
	return record.ID{Space: record.Space{Namespace: Namespace, Keyspace: PolicyName}, Key: s.key}.RedisKey()
}

// onScript meets the nth script on the spec's key with fault, and lets all else through.
func (s *scene) onScript(nth int64, fault func() redistest.Fate) {
	var seen atomic.Int64
	key := s.redisKey() // The link's goroutines outlive the spec, and the next one changes the scene's key.
	s.link.Intercept(func(command redistest.Command) redistest.Fate {
		if command.Key() == key && seen.Add(1) == nth {
			return fault()
		}
		return redistest.Deliver
	})
}
