package chaos_test

import (
	"context"
	"strconv"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

// replicated is a primary with two replicas, so that one is left to acknowledge claims after a failover.
type replicated struct {
	primary  *redistest.Server
	replicas []*redistest.Server
	sentinel *redistest.Sentinel
	// lag returns when replicas that are cut off have missed enough.
	lag func()
}

func newReplicated() replicated {
	GinkgoHelper()
	d := replicated{primary: newRedis(), replicas: []*redistest.Server{newRedis(), newRedis()}}
	for _, replica := range d.replicas {
		replica.Follow(d.primary.Addr, d.primary)
	}
	d.sentinel = redistest.StartSentinel(redistest.Redis, d.primary, "sentinel down-after-milliseconds main 2000")
	return d
}

func (d replicated) crash() { d.primary.Kill() }

// crashAhead kills a primary that its replicas have not heard from for a while.
func (d replicated) crashAhead() {
	for _, replica := range d.replicas {
		replica.Do("CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong")
	}
	d.primary.Do("CLIENT", "KILL", "TYPE", "replica")
	d.lag()
	d.primary.Kill()
	for _, replica := range d.replicas {
		replica.Do("CONFIG", "SET", "masteruser", "", "masterauth", "")
	}
}

// shutDown lets the primary wait for its replicas before it exits.
func (d replicated) shutDown() { d.primary.Signal(syscall.SIGTERM) }

// handOver promotes a replica while the primary still takes writes.
func (d replicated) handOver() { d.sentinel.FailOver() }

func minReplicas(count int) []string { return []string{"--redis-min-replicas", strconv.Itoa(count)} }

// failOver returns the rig once the new primary has served for a while, and the clients have stopped.
func failOver(fail func(replicated), acknowledgements int) *rig {
	d := newReplicated()
	r := newRig(testbed.Options{Redis: d.sentinel.URL(), Flags: minReplicas(acknowledgements)})
	d.lag = func() { r.awaitRequests(sized(30, 300)) }
	stop := r.crowd(sized(8, 32), calm)
	r.awaitRequests(sized(100, 2000))
	r.note(failover, everyone, func() {
		fail(d)
		Eventually(d.sentinel.Primary).ShouldNot(Equal(d.primary.Addr))
		Eventually(func() int { return r.send(r.newStory(detachedRoute), plainWish).run }).ShouldNot(BeZero())
	})
	r.awaitRequests(sized(100, 2000))
	stop()
	return r
}

var _ = Describe("A Sentinel failover under load", Label("sentinel"), func() {
	It("runs no key twice if replicas lag, and acknowledge claims", func() { failOver(replicated.crashAhead, 1).expectSound() })
	if !*long {
		return
	}
	It("runs keys twice if replicas lag, and do not", func() {
		Expect(failOver(replicated.crashAhead, 0).verdict()).To(ContainElement(HaveField("Broken", ranTwice)))
	})
	DescribeTable("runs no key twice", func(fail func(replicated), acknowledgements int) { failOver(fail, acknowledgements).expectSound() },
		Entry("after a crash, acknowledged", replicated.crash, 1),
		Entry("after a shutdown, unacknowledged", replicated.shutDown, 0),
		Entry("after a shutdown, acknowledged", replicated.shutDown, 1),
	)
	// These can lose claims, so the count is only published. Service must resume, and every key come to rest.
	DescribeTable("ends, with second runs counted,", func(fail func(replicated), acknowledgements int) { failOver(fail, acknowledgements).verdict() },
		Entry("after a crash, unacknowledged", replicated.crash, 0),
		Entry("after SENTINEL FAILOVER, unacknowledged", replicated.handOver, 0),
		Entry("after SENTINEL FAILOVER, acknowledged", replicated.handOver, 1),
	)
})

var _ = Describe("A Cluster whose slots move under load", Label("cluster"), func() {
	for acknowledgements := range sized(1, 2) {
		It("spreads keys with braces, and loses none, with acknowledgements by "+strconv.Itoa(acknowledgements), func() {
			cluster := redistest.StartCluster(redistest.Redis, 3)
			if acknowledgements > 0 {
				cluster.AddReplicas()
			}
			r := newRig(testbed.Options{Redis: cluster.URL(), Flags: append(minReplicas(acknowledgements), "--redis-timeout", "10s")})
			stop := r.crowd(sized(8, 32), calm)
			moved := map[int]bool{}
			for range sized(2, 30) {
				r.awaitRequests(50)
				cluster.Migrate(cluster.Primaries[0], cluster.Primaries[1], r.busySlots(cluster.Primaries[0], moved), func() { r.awaitRequests(100) })
			}
			stop()

			r.expectSound()
			Expect(r.answerKinds()).To(HaveEach(BeElementOf("first", "replay", "in-progress")))
			AddReportEntry("slots moved", len(moved), ReportEntryVisibilityFailureOrVerbose)
			Expect(cluster.Primaries[0].Do("INFO", "errorstats")).To(ContainSubstring("errorstat_ASK"), "no request met a slot in motion")
			// The first may have given all its keys away.
			for _, node := range cluster.Primaries[1:] {
				Expect(node.Do("DBSIZE")).NotTo(Equal("0"))
			}
		})
	}
})

// busySlots picks the first primary's slots that the latest and the next keys fall in, and notes them as moved.
func (r *rig) busySlots(node *redistest.Server, moved map[int]bool) (slots []int) {
	var next int
	r.update(func() { next = len(r.stories) })
	for number := next - 20; number < next+60; number++ {
		slot := int(node.Client.ClusterKeySlot(context.Background(), redisKey(keyOf(number))).Val())
		if slot < redistest.Slots/3 && !moved[slot] {
			slots, moved[slot] = append(slots, slot), true
		}
	}
	return slots
}
