package chaos_test

import (
	"context"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

const (
	replicas = 3

	lease        = time.Second
	retryTimeout = 1500 * time.Millisecond

	detachedRoute = "detached"
	inlineRoute   = "inline"
	retryRoute    = "retry"
)

var (
	space = record.Space{Namespace: testbed.Namespace, Keyspace: testbed.PolicyName}

	policy = testbed.Policy(fmt.Sprintf(`
  scope: [{from: Shared}]
  routes:
  - {name: detached, path: {value: /detached}, execution: Detached, waitForResult: 30ms}
  - {name: inline, path: {value: /inline}, execution: Inline}
  - {name: retry, path: {value: /retry}, onFailed: Retry, onUnknown: Retry, timeout: %dms}`, retryTimeout.Milliseconds()))
)

// rig is Envoy and three proxies, between the clients and the service that write one history.
type rig struct {
	clients
	bed   *testbed.Bed
	store *redisstore.Store
	// claims maps an owner's token to the first sight of it on a link.
	claims sync.Map
}

// newRig fills in all but Redis and the flags.
func newRig(options testbed.Options) *rig {
	GinkgoHelper()
	history := newHistory()
	service := httptest.NewServer(history)
	DeferCleanup(service.Close)

	options.Policy, options.Replicas, options.Upstream = policy, replicas, service.Listener.Addr().String()
	options.Flags = append([]string{"--lease", lease.String(), "--log-level", "error"}, options.Flags...)
	bed := testbed.Start(options)

	store, err := redisstore.Open(redisstore.Options{URL: options.Redis, Timeout: redistest.Patience})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(store.Close)

	r := &rig{clients: newClients(history, bed.URL), bed: bed, store: store}
	DeferCleanup(r.http.CloseIdleConnections)
	r.awaitHealthy()
	return r
}

// awaitHealthy returns once Envoy sends requests to every replica.
func (r *rig) awaitHealthy() {
	GinkgoHelper()
	Eventually(r.bed.EnvoyStat).WithArguments("cluster.hapax.proxy.membership_healthy").Should(Equal(replicas))
}

// awaitRequests returns once the clients have sent so many more.
func (r *rig) awaitRequests(more int) {
	GinkgoHelper()
	Eventually(r.requests).Should(BeNumerically(">=", r.requests()+more))
}

// awaitIdle returns once the proxies hold nothing of any request.
func awaitIdle(bed *testbed.Bed) {
	GinkgoHelper()
	for _, gauge := range []string{"hapax_runs_in_flight", "hapax_pending_writes", "hapax_waiters", "hapax_buffered_bytes"} {
		Eventually(func() float64 { return bed.Metric(gauge) }).Should(BeZero(), gauge)
	}
}

// sweep retries every key once all is quiet. That shows which are blocked, and runs again any that Redis has lost.
func (r *rig) sweep() {
	GinkgoHelper()
	r.awaitHealthy()
	awaitIdle(r.bed)

	var stories []*story
	r.update(func() { stories = slices.Collect(maps.Values(r.stories)) })
	const sweepers = 16
	var group sync.WaitGroup
	for share := range slices.Chunk(stories, 1+len(stories)/sweepers) {
		group.Go(func() {
			defer GinkgoRecover()
			for _, s := range share {
				r.settle(s)
			}
		})
	}
	group.Wait()
}

func (r *rig) settle(s *story) {
	var last *attempt
	w := plainWish
	Eventually(func() bool {
		if last = r.send(s, w); last.problem == "key-reused" {
			w.amount = usualAmount + otherAmount - w.amount
		}
		return last.run != 0 || last.isBlocked()
	}).Should(BeTrue(), "%s never came to rest", s.key)

	if last.isBlocked() {
		blocked := r.blockageOf(s)
		r.update(func() { s.blocked = blocked })
	}
}

func (r *rig) blockageOf(s *story) *blockage {
	snap, err := r.store.Get(context.Background(), space, record.NameIn(redisKey(s.key)))
	Expect(err).NotTo(HaveOccurred())
	blocked := blockage{replica: everyone, claimed: snap.Record.Created}
	if seen, found := r.claims.Load(string(snap.Record.Owner[:])); found {
		blocked = seen.(blockage)
	}
	blocked.cause = snap.Record.Cause
	return &blocked
}

func redisKey(key string) string { return record.ID{Space: space, Key: key}.RedisKey() }

// verdict sweeps, publishes the tally and returns what the checker finds.
func (r *rig) verdict() []violation {
	GinkgoHelper()
	before := r.requests()
	r.sweep()
	found, tally := r.violations(), r.tally()
	tally["requests before the sweep"] = before
	publish(tally, found)
	return found
}

func publish(t tally, found []violation) {
	GinkgoHelper()
	for _, v := range found {
		t["keys that "+string(v.Broken)]++
	}
	AddReportEntry("tally", "\n"+t.String(), ReportEntryVisibilityFailureOrVerbose)
}

// expectSound fails with the first few violations, told in full.
func (r *rig) expectSound() {
	GinkgoHelper()
	found := r.verdict()
	Expect(found[:min(len(found), 3)]).To(BeEmpty(), "with -seed %d", *seed)
	Expect(r.tally()).To(And(HaveKey("answer: first"), HaveKey("answer: replay")))
}

func newRedis(config ...string) *redistest.Server {
	GinkgoHelper()
	return redistest.Start(redistest.Redis, config...)
}
