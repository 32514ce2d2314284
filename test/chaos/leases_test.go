package chaos_test

import (
	"context"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

var _ = Describe("A run, Detached and Inline,", Label("leases"), Ordered, ContinueOnFailure, func() {
	const lease = 2 * time.Second
	// Each has an Envoy of its own, so that a spec knows which proxy gets a request.
	var owner, other *Bed
	var requests []Request
	var calls []*Call
	var gate *Gate

	BeforeAll(func() {
		flags := []string{"--lease", lease.String(), "--redis-timeout", "10s"}
		owner = Start(Options{Policy: eachExecution, Flags: flags})
		other = Start(Options{Policy: eachExecution, Flags: flags, Upstream: owner.Service.Addr, Redis: owner.Redis.URL()})
	})
	BeforeEach(func() {
		owner.Service.Reset()
		requests = payments("pay")
		calls, gate = underWay(owner, requests)
	})
	AfterEach(func() { Expect(owner.Service.Runs()).To(Equal(len(requests)), "runs at the service") })

	retries := func() []Response { return sendAll(other, requests) }

	It("holds its key for three leases", func() {
		Consistently(retries, 3*lease, lease/10).Should(HaveEach(BeProblem(409, "in-progress")))
		gate.Open()
		expectAnsweredAndKept(other, calls, requests)
	})

	It("is settled by its late answer if its proxy only stood still", func() {
		owner.Replicas[0].Signal(syscall.SIGSTOP)
		gate.Open()
		Eventually(retries).Should(HaveEach(BeProblem(500, "outcome-unknown")))
		owner.Replicas[0].Signal(syscall.SIGCONT)
		expectAnsweredAndKept(other, calls, requests)
	})

	It("is seen to its end by a proxy that is told to stop", func() {
		proxy := owner.Replicas[0]
		proxy.Terminate()
		Eventually(func() string { return string(proxy.Err.Contents()) }).Should(ContainSubstring("draining"))
		Expect(retries()).To(HaveEach(BeProblem(409, "in-progress")))
		gate.Open()
		expectAnsweredAndKept(other, calls, requests)
		Eventually(proxy.Session).Should(gexec.Exit(0))
		proxy.Restart()
	})

	It("is in progress until its lease ends if its proxy is killed, and then unknown", func() {
		before := other.Metric("hapax_leases_lapsed_total")
		owner.Replicas[0].Crash()
		store, err := redisstore.Open(redisstore.Options{URL: owner.Redis.URL(), Timeout: redistest.Patience})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(store.Close)

		for i, request := range requests {
			Expect(calls[i].Wait().Status).To(BeNumerically(">=", 500))
			var lastRefused time.Time
			Eventually(func() Response {
				sent, response := time.Now(), other.Send(request)
				if response.Problem() == "in-progress" {
					lastRefused = sent
				}
				return response
			}).ShouldNot(BeProblem(409, "in-progress"))
			Expect(other.Send(request)).To(BeProblem(500, "outcome-unknown"))

			snap, err := store.Get(context.Background(), space, record.NameIn(redisKey(request.Key)))
			Expect(err).NotTo(HaveOccurred())
			Expect(snap.Record.Cause).To(Equal(record.OwnerDied))
			Expect(snap.Record.Completed).To(And(BeTemporally(">=", lastRefused), BeTemporally("<=", snap.Now)))
		}
		Expect(other.Metric("hapax_leases_lapsed_total") - before).To(BeEquivalentTo(len(requests)))
	})
})
