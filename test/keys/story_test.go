package keys_test

import (
	"io"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	. "hapax.dev/hapax/internal/testbed"
)

func breakOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, `{"id":`)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

var _ = Describe("Behind Envoy", Ordered, ContinueOnFailure, func() {
	var bed *Bed
	var d *desk
	BeforeAll(func() {
		bed = Start(Options{Flags: []string{"--redis-timeout", "30s"}, Policy: Policy(`
  scope: [{from: Header, name: X-Tenant}, {from: Header, name: X-User}]
  routes:
  - {name: detached, path: {value: /detached}, execution: Detached}
  - {name: inline, path: {value: /inline}, execution: Inline}`)})
		d = &desk{url: bed.Redis.URL(), space: record.Space{Namespace: Namespace, Keyspace: PolicyName}}
	})
	BeforeEach(func() { bed.Service.Reset() })

	const alice = " --scope acme --scope alice "
	payment := func(route, user string) Request {
		return Request{
			Target: "/" + route + "?secret=1", Key: NewKey(), Body: `{"amount":100}`,
			Header: http.Header{"X-Tenant": {"acme"}, "X-User": {user}, "X-Request-Id": {NewKey()}},
		}
	}
	cutOff := func(route string) Request {
		GinkgoHelper()
		request := payment(route, "alice")
		bed.Service.Answer(breakOff)
		_, _ = bed.Begin(request).Result()
		bed.Service.Answer(Created)
		Eventually(bed.Send).WithArguments(request).Should(BeProblem(500, "outcome-unknown"))
		return request
	}
	eventsOf := func(request Request) (events []shown) {
		for _, event := range decode[[]shown](d.run(fine, "failures -o json"+alice)) {
			if event.Key == request.Key {
				events = append(events, event)
			}
		}
		return events
	}

	DescribeTable("a run that was cut off is found, given an answer, and then replayed", func(route string) {
		request := cutOff(route)
		Eventually(eventsOf).WithArguments(request).Should(HaveExactElements(And(
			HaveField("Event", "failed"), HaveField("Cause", BeElementOf("cut-off", "reset")),
			HaveField("Route", route), HaveField("Path", "/"+route), HaveField("RequestID", request.Header.Get("X-Request-Id")),
			HaveField("Created", Not(BeZero())), HaveField("Deadline", Not(BeZero())),
		)))
		Expect(d.keys("--state unknown")).To(ConsistOf(request.Key))

		resolve := "keys resolve " + request.Key + alice + `--status 201 --body {"id":"pay_42"} -H Location:/payments/42 --reason ledger`
		Expect(d.run(finding, resolve).Err).To(ContainSubstring("until its timeout is over"))
		Expect(bed.Send(request)).To(BeProblem(500, "outcome-unknown"))
		d.run(fine, resolve+" --force")

		replay := bed.Send(request)
		Expect(replay).To(BeReplayOf(Response{Status: 201, Body: `{"id":"pay_42"}`, Header: http.Header{"Content-Type": {"application/json"}}}))
		Expect(replay.Header.Get("Location")).To(Equal("/payments/42"))
		Expect(eventsOf(request)[1]).To(And(HaveField("Event", "resolved"), HaveField("Status", 201), HaveField("Reason", "ledger")))
		request.Body = `{"amount":999}`
		Expect(bed.Send(request)).To(BeProblem(422, "key-reused"))
		Expect(bed.Service.Runs()).To(Equal(1))
	}, Entry(nil, "detached"), Entry(nil, "inline"))

	It("a released key runs once more", func() {
		request := cutOff("detached")
		Eventually(eventsOf).WithArguments(request).Should(HaveLen(1))
		d.run(fine, "keys release --force", "--record", eventsOf(request)[0].Record)

		second := bed.Send(request)
		Expect(second).To(BeFresh(201))
		Expect(bed.Send(request)).To(BeReplayOf(second))
		Expect(bed.Service.Runs()).To(Equal(2))
		Expect(eventsOf(request)[1].Event).To(Equal("released"))
	})

	It("an erased caller's keys stay spent, and other callers keep their answers", func() {
		bobs, carols := payment("detached", "bob"), payment("detached", "carol")
		Expect(bed.Send(bobs)).To(BeFresh(201))
		first := bed.Send(carols)

		Expect(d.run(fine, "keys erase --scope acme --scope bob").Out).To(HavePrefix("Records found: 1. Answers erased: 1."))
		Expect(bed.Send(bobs)).To(BeProblem(410, "not-replayable"))
		Expect(bed.Send(carols)).To(BeReplayOf(first))
		Expect(bed.Service.Runs()).To(Equal(2))
	})
})
