package identity_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	. "hapax.dev/hapax/internal/testbed"
)

func samplePolicies() (policies []string) {
	GinkgoHelper()
	files, err := filepath.Glob("../../config/samples/*.yaml")
	Expect(files, err).To(HaveLen(4), "each sample needs its traffic here")
	for _, file := range files {
		text, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		policies = append(policies, string(text))
	}
	return policies
}

func (s *scene) sampleSpecs() {
	Describe("wallet", s.walletSpecs)

	It("payments: keeps each subject's payment, and lets a duplicate wait", func() {
		pay := func(subject string) Request {
			return s.post("/payments", `{"amount":100}`, s.issuers[0].bearer(`"sub":"`+subject+`"`))
		}
		first := s.overlap(pay("ann"), pay("ann"))
		s.runs(pay("bob"))
		s.replays(first, pay("ann"))
		s.refuses("scope-missing", s.post("/payments", `{"amount":100}`))
	})

	It("payments: keeps a refund for a week, and a payment for a day", func() {
		for target, hours := range map[string]float64{"/payments/7/refunds": 168, "/payments/7": 24} {
			s.key = NewKey()
			s.runs(s.post(target, `{}`, s.issuers[0].bearer(`"sub":"ann"`)))
			Expect(s.hoursLeft("default", "payments", "payload", "ann")).To(BeNumerically("~", hours, 0.5))
		}
	})

	It("webhook: runs an event until it succeeds, whatever its body, and then keeps it for days", func() {
		event := func(attempt int) Request {
			return with(Request{Target: "/webhooks", Body: fmt.Sprintf(`{"attempt":%d}`, attempt)}, "Webhook-Id: "+s.key)
		}
		for attempt, status := range []int{400, 503} {
			s.Service.Answer(Status(status))
			Expect(s.Send(event(attempt))).To(BeFresh(status))
		}
		s.Service.Answer(Created)
		s.replays(s.runs(event(2)), event(3))
		Expect(s.hoursLeft("default", "webhooks")).To(BeNumerically("~", 120, 0.5))
	})

	It("browser-form: takes a corrected form, and gives a second click the first one's answer", func() {
		submit := func(card string) Request {
			return with(Request{Target: "/checkout", Body: "card=" + card + "&submission=" + s.key}, formType, "Cookie: theme=dark; session=s1")
		}
		s.Service.Answer(Status(422))
		Expect(s.Send(submit("mistyped"))).To(BeFresh(422))
		s.Service.Answer(Created)
		first := s.overlap(submit("4242"), submit("4242"))
		s.replays(first, submit("4242"))
		s.refusesAsReused(submit("5555"))
	})
}

func (s *scene) walletSpecs() {
	deposit := func(amount int, sentAt string) Request {
		body := fmt.Sprintf(`{"idempotencyKey":%q,"amount":%d,"currency":"EUR","sentAt":%q}`, s.key, amount, sentAt)
		return with(Request{Target: "/wallets/7/deposits", Body: body}, "X-User-Id: u1")
	}

	It("replays a retry with a new timestamp, refuses another amount, and counts both as deposits", func() {
		counted := func(outcome string) float64 {
			return s.Metric("hapax_requests_total", "policy=default/wallet", "route=deposit", "outcome="+outcome)
		}
		replayed, reused := counted("replayed"), counted("key_reused")
		s.replays(s.runs(deposit(100, "09:00")), deposit(100, "09:01"))
		s.refusesAsReused(deposit(999, "09:00"))
		Expect(counted("replayed")).To(Equal(replayed + 1))
		Expect(counted("key_reused")).To(Equal(reused + 1))
	})

	It("refuses the same deposit into another wallet", func() {
		s.runs(deposit(100, "09:00"))
		other := deposit(100, "09:00")
		other.Target = "/wallets/8/deposits"
		s.refusesAsReused(other)
	})

	It("runs a failed deposit again, but not for another amount", func() {
		s.Service.Answer(Status(500))
		Expect(s.Send(deposit(100, "09:00"))).To(BeFresh(500))
		s.Service.Answer(Created)
		s.refusesAsReused(deposit(999, "09:01"))
		s.replays(s.runs(deposit(100, "09:01")), deposit(100, "09:02"))
	})
}

// overlap sends a duplicate while the first request is in the service. It must wait, and get the answer that is returned.
func (s *scene) overlap(request, duplicate Request) Response {
	GinkgoHelper()
	gate, before := s.Service.Hold(), s.Service.Runs()
	first := s.Begin(request)
	Eventually(s.Service.Runs).Should(Equal(before + 1))
	second := s.Begin(duplicate)
	Eventually(func() float64 { return s.Metric("hapax_waiters") }).Should(Equal(1.0))
	gate.Open()
	Expect(first.Wait()).To(BeFresh(201))
	Expect(second.Wait()).To(BeReplayOf(first.Wait()))
	Expect(s.Service.Runs()).To(Equal(before + 1))
	return first.Wait()
}

// hoursLeft is how long Redis will keep the record of the spec's key.
func (s *scene) hoursLeft(namespace, keyspace string, scope ...string) float64 {
	GinkgoHelper()
	id := record.ID{Space: record.Space{Namespace: namespace, Keyspace: keyspace}, Scope: scope, Key: s.key}
	left, err := s.Redis.Client.TTL(context.Background(), id.RedisKey()).Result()
	Expect(err).NotTo(HaveOccurred())
	return left.Hours()
}
