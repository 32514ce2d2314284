package chaos_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

type faultKind string

const (
	killProxy  faultKind = "kill a proxy"
	pauseProxy faultKind = "pause a proxy"
	drainProxy faultKind = "drain a proxy"

	cutLink     faultKind = "cut a proxy off from Redis"
	delayLink   faultKind = "delay commands"
	dropReplies faultKind = "drop replies"

	flushScripts faultKind = "flush scripts"
	fillRedis    faultKind = "fill Redis"
	restartRedis faultKind = "restart Redis"
	failover     faultKind = "fail over"
)

var (
	proxyFaults  = []faultKind{killProxy, pauseProxy, drainProxy}
	serverFaults = []faultKind{flushScripts, fillRedis, restartRedis}
	redisFaults  = append([]faultKind{cutLink, delayLink, dropReplies}, serverFaults...)
)

// delaysWrites is true of the faults in which a run's ending may have to wait.
func (k faultKind) delaysWrites() bool {
	return slices.Contains([]faultKind{pauseProxy, cutLink, delayLink, dropReplies, restartRedis}, k)
}

// ownerArg is the place of the owner's token in a script's call.
const ownerArg = 4

// faultyRig has a Redis that keeps its data as the chart's does, and a link to it for each proxy.
type faultyRig struct {
	*rig
	redis *redistest.Server
	links []*redistest.Link
	// mutant, if any, edits every command.
	mutant atomic.Pointer[mutation]
}

func newFaultyRig() *faultyRig {
	GinkgoHelper()
	r := &faultyRig{redis: redistest.Start(redistest.Redis, "appendonly yes", "appendfsync always")}
	for range replicas {
		r.links = append(r.links, redistest.NewLink(r.redis.Addr))
	}
	r.rig = newRig(testbed.Options{
		Redis:        r.redis.URL(),
		Flags:        []string{"--drain-delay", "1s"},
		ReplicaFlags: func(replica int) []string { return []string{"--redis", r.links[replica].URL()} },
	})
	r.interceptAll(deliver)
	return r
}

func deliver(redistest.Command) redistest.Fate { return redistest.Deliver }

func (r *faultyRig) intercept(replica int, decide func(redistest.Command) redistest.Fate) {
	r.links[replica].Intercept(func(command redistest.Command) redistest.Fate {
		if command.Key() != "" {
			r.claims.LoadOrStore(command[ownerArg], blockage{replica: replica, claimed: time.Now()})
			if mutate := r.mutant.Load(); mutate != nil {
				(*mutate)(command)
			}
		}
		return decide(command)
	})
}

func (r *faultyRig) interceptAll(decide func(redistest.Command) redistest.Fate) {
	for replica := range replicas {
		r.intercept(replica, decide)
	}
}

// torment plays each deck of faults in a lane of its own, so that those of different decks overlap. A deck is
// shuffled and played whole, again and again until enough says so.
func (r *faultyRig) torment(enough func() bool, decks ...[]faultKind) {
	var lanes sync.WaitGroup
	for lane, deck := range decks {
		random := seeded(-1 - lane - len(decks)*r.faultCount())
		lanes.Go(func() {
			defer GinkgoRecover()
			for done := false; !done; done = enough() {
				for _, card := range random.Perm(len(deck)) {
					time.Sleep(between(random, 0, sized(lease, 3*lease)))
					r.inflict(deck[card], random.IntN(replicas), between(random, lease/10, 5*lease/2))
				}
			}
		})
	}
	lanes.Wait()
}

func (r *faultyRig) inflict(kind faultKind, replica int, length time.Duration) {
	victim := replica
	if slices.Contains(serverFaults, kind) {
		victim = everyone
	}
	r.note(kind, victim, func() {
		heal := r.begin(kind, replica)
		if kind != flushScripts && kind != drainProxy {
			time.Sleep(length)
		}
		heal()
	})
}

// note writes a fault into the history, for as long as suffer takes.
func (h *history) note(kind faultKind, replica int, suffer func()) {
	f := &fault{kind: kind, replica: replica}
	h.update(func() { f.start, h.faults = time.Now(), append(h.faults, f) })
	suffer()
	h.update(func() { f.end = time.Now() })
}

func (r *faultyRig) begin(kind faultKind, replica int) (heal func()) {
	proxy := r.bed.Replicas[replica]
	switch kind {
	case killProxy:
		proxy.Crash()
		return proxy.Restart
	case pauseProxy:
		proxy.Signal(syscall.SIGSTOP)
		return func() { proxy.Signal(syscall.SIGCONT) }
	case drainProxy:
		proxy.Drain()
		return proxy.Restart
	case flushScripts:
		r.redis.Do("SCRIPT", "FLUSH")
		return func() {}
	case fillRedis:
		r.redis.Do("CONFIG", "SET", "maxmemory", 1)
		return func() { r.redis.Do("CONFIG", "SET", "maxmemory", 0) }
	case restartRedis:
		r.redis.Kill()
		return r.redis.Restart
	default:
		r.intercept(replica, func(redistest.Command) redistest.Fate { return fateUnder(kind) })
		return func() { r.intercept(replica, deliver) }
	}
}

func fateUnder(kind faultKind) redistest.Fate {
	switch {
	case kind == cutLink:
		return redistest.Cut
	case kind == dropReplies && rand.IntN(2) == 0:
		return redistest.LoseReply
	case kind == delayLink:
		// Some arrive after their sender has given up, and after the release that it then sent.
		time.Sleep(rand.N(1500 * time.Millisecond))
	}
	return redistest.Deliver
}
