package chaos_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
)

// script writes a history by hand. Its times are in seconds.
type script struct {
	*history
	*story
}

func seconds(from, to float64) span {
	at := func(s float64) time.Time { return time.Unix(1, 0).Add(time.Duration(s * float64(time.Second))) }
	return span{at(from), at(to)}
}

func (s script) add(a *attempt) *attempt {
	s.story.attempts = append(s.story.attempts, a)
	return a
}

func (s script) runs(from, to float64, status int) *run {
	r := &run{span: seconds(from, to), number: len(s.story.runs) + 1, status: status, body: "paid"}
	r.by = s.add(&attempt{span: r.span, amount: 100, status: status, run: r.number, body: r.body})
	s.story.runs = append(s.story.runs, r)
	return r
}

func (s script) replays(at float64, r *run) *attempt {
	return s.add(&attempt{span: seconds(at, at), amount: 100, status: r.status, replayed: true, run: r.number, body: r.body})
}

func (s script) blocks(cause record.Cause) *run {
	s.blocked = &blockage{cause: cause, replica: 1, claimed: seconds(0, 0).start}
	return s.runs(0, 1, 201)
}

func (s script) suffers(kind faultKind, replica int, from, to float64) {
	s.faults = append(s.faults, &fault{span: seconds(from, to), kind: kind, replica: replica})
}

const nothing invariant = ""

var _ = DescribeTable("The checker, on", func(route string, broken invariant, write func(script)) {
	s := script{newHistory(), &story{key: "k", route: route}}
	s.stories["k"] = s.story
	write(s)
	if broken == nothing {
		Expect(s.violations()).To(BeEmpty())
	} else {
		Expect(s.violations()).To(ConsistOf(HaveField("Broken", broken)))
	}
},
	Entry("a run after a 429, replayed", detachedRoute, nothing, func(s script) { s.runs(0, 1, 429); s.replays(4, s.runs(2, 3, 201)) }),
	Entry("a run beside a 429", detachedRoute, ranTwice, func(s script) { s.runs(0, 2, 429); s.runs(1, 3, 201) }),
	Entry("a run after a 500", detachedRoute, ranTwice, func(s script) { s.runs(0, 1, 500); s.runs(9, 10, 201) }),
	Entry("a run after a 500, by choice", retryRoute, nothing, func(s script) { s.runs(0, 0.1, 500); s.runs(0.2, 0.3, 201) }),
	Entry("a retry within the timeout", retryRoute, ranTwice, func(s script) { s.runs(0, 0.1, 201); s.runs(0.2, 0.3, 201) }),
	Entry("a replay of a run that was replaced", retryRoute, wrongAnswer, func(s script) { s.replays(11, s.runs(0, 1, 201)); s.runs(9, 10, 201) }),
	Entry("a replay of other bytes", detachedRoute, wrongAnswer, func(s script) { s.replays(2, s.runs(0, 1, 201)).body = "pai" }),
	Entry("a replay for another amount", detachedRoute, wrongAnswer, func(s script) { s.replays(2, s.runs(0, 1, 201)).amount = 999 }),
	Entry("a replay without its mark", detachedRoute, wrongAnswer, func(s script) { s.replays(2, s.runs(0, 1, 201)).replayed = false }),
	Entry("a replay of another key's run", detachedRoute, wrongAnswer, func(s script) { s.replays(2, s.runs(0, 1, 201)).run = 7 }),
	Entry("a replay of a 429", detachedRoute, wrongAnswer, func(s script) { s.replays(2, s.runs(0, 1, 429)) }),
	Entry("a success from nowhere", detachedRoute, wrongAnswer, func(s script) { s.add(&attempt{status: 200}) }),
	Entry("a 422 for an honest retry", detachedRoute, wrongRefusal, func(s script) {
		s.runs(0, 1, 201)
		s.add(&attempt{span: seconds(2, 3), amount: 100, status: 422, problem: "key-reused"})
	}),
	Entry("a block by its own proxy's death", detachedRoute, nothing, func(s script) { s.blocks(record.OwnerDied); s.suffers(killProxy, 1, 0.5, 1) }),
	Entry("a block, and another proxy's death", detachedRoute, leftBlocked, func(s script) { s.blocks(record.OwnerDied); s.suffers(killProxy, 2, 0.5, 1) }),
	Entry("a block, and a later death", detachedRoute, leftBlocked, func(s script) { s.blocks(record.OwnerDied); s.suffers(killProxy, 1, 5, 6) }),
	Entry("a block, and a drain", detachedRoute, leftBlocked, func(s script) { s.blocks(record.OwnerDied); s.suffers(drainProxy, 1, 0.5, 2) }),
	Entry("a block, and an outage", detachedRoute, leftBlocked, func(s script) { s.blocks(record.OwnerDied); s.suffers(restartRedis, everyone, 0.5, 5) }),
	Entry("a block, and a death in an outage", detachedRoute, nothing, func(s script) {
		s.blocks(record.OwnerDied)
		s.suffers(restartRedis, everyone, 0.5, 5)
		s.suffers(killProxy, 1, 5, 6)
	}),
	Entry("a block by a client who left", inlineRoute, nothing, func(s script) { *s.blocks(record.ClientLeft).by = attempt{span: seconds(0, 0.5)} }),
	Entry("the same, on a draining proxy", detachedRoute, nothing, func(s script) {
		*s.blocks(record.ClientLeft).by = attempt{span: seconds(0, 0.5)}
		s.suffers(drainProxy, 1, 0, 2)
	}),
	Entry("the same, Detached", detachedRoute, leftBlocked, func(s script) { *s.blocks(record.ClientLeft).by = attempt{span: seconds(0, 0.5)} }),
)
