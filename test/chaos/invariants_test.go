package chaos_test

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"hapax.dev/hapax/internal/record"
)

// excuseSlack is how long after a run, or after Redis is back, a busy proxy may take to store the ending.
const excuseSlack = 2 * time.Second

type invariant string

const (
	ranTwice     invariant = "ran twice"
	wrongAnswer  invariant = "got a wrong answer"
	wrongRefusal invariant = "got a wrong 422"
	leftBlocked  invariant = "stayed blocked, though no fault hit the run"
)

type violation struct {
	Broken invariant
	text   string
}

func (v violation) GomegaString() string { return v.text }

// violations checks every key. It may be called at any time, since no later event can make a violation right.
func (h *history) violations() (found []violation) {
	h.Lock()
	defer h.Unlock()
	for _, s := range h.stories {
		for broken, holds := range map[invariant]bool{
			ranTwice:     s.ranAtMostOnce(),
			wrongAnswer:  !slices.ContainsFunc(s.attempts, s.isWronglyAnswered),
			wrongRefusal: !slices.ContainsFunc(s.attempts, s.isWronglyRefused),
			leftBlocked:  s.blocked == nil || h.excuses(s),
		} {
			if !holds {
				found = append(found, violation{broken, fmt.Sprintf("%s on %s %s\n%s", s.key, s.route, broken, h.tell(s))})
			}
		}
	}
	return found
}

func (s *story) ranAtMostOnce() bool {
	for i, earlier := range s.runs {
		for _, later := range s.runs[i+1:] {
			if !s.mayFollow(earlier, later) {
				return false
			}
		}
	}
	return true
}

// mayFollow lists the only grounds for another run.
func (s *story) mayFollow(earlier, later *run) bool {
	ended := !earlier.overlaps(later.span)
	switch {
	case ended && !earlier.hadEffect():
		return true
	case s.route != retryRoute:
		return false
	case ended && earlier.status == http.StatusInternalServerError:
		return true
	}
	// onUnknown: Retry waits out the timeout, which starts no sooner than the request that claimed.
	sent := slices.MinFunc([]time.Time{earlier.by.start, later.by.start}, time.Time.Compare)
	return later.start.Sub(sent) >= retryTimeout-time.Millisecond
}

func (s *story) isWronglyAnswered(a *attempt) bool {
	if a.run == 0 {
		return a.replayed || a.status != 0 && a.status < http.StatusBadRequest
	}
	at := slices.IndexFunc(s.runs, func(r *run) bool { return r.number == a.run })
	if at < 0 {
		return true
	}
	source := s.runs[at]
	if a.status != source.status || a.body != source.body || a.amount != source.by.amount || a.replayed == (a == source.by) {
		return true
	}
	if !a.replayed {
		return false
	}
	// Once an answer is replayed, it is the key's answer for good, and that of its latest run.
	superseded := slices.ContainsFunc(s.runs, func(r *run) bool { return r.hadEffect() && r.by.start.After(source.start) })
	disputed := slices.ContainsFunc(s.attempts, func(other *attempt) bool { return other.replayed && other.run != a.run })
	return !source.hadEffect() || superseded || disputed
}

func (s *story) isWronglyRefused(a *attempt) bool {
	return a.problem == "key-reused" &&
		!slices.ContainsFunc(s.attempts, func(other *attempt) bool { return other.amount != a.amount && other.start.Before(a.end) })
}

// excuses is true if the run that blocks the key was itself hit. Trouble with a Redis that keeps its data is no
// excuse, as a proxy retries its writes. It only lengthens the time in which the proxy's death loses one.
func (h *history) excuses(s *story) bool {
	b := s.blocked
	exposed := span{b.claimed, b.claimed.Add(excuseSlack)}
	for _, r := range s.runs {
		if r.by.overlaps(span{b.claimed, b.claimed}) && r.end.Add(excuseSlack).After(exposed.end) {
			exposed.end = r.end.Add(excuseSlack)
		}
	}
	draining := slices.ContainsFunc(h.faults, func(f *fault) bool {
		return f.kind == drainProxy && f.replica == b.replica && f.overlaps(exposed)
	})
	if (s.route == inlineRoute || draining) && b.cause != record.OwnerDied {
		// Inline, which is how a draining proxy starts every run, a client that leaves takes the run with it.
		claiming := span{b.claimed.Add(-excuseSlack), b.claimed}
		if slices.ContainsFunc(s.attempts, func(a *attempt) bool { return a.status == 0 && a.overlaps(claiming) }) {
			return true
		}
	}

	hits := func(f *fault) bool { return (f.replica == b.replica || f.replica == everyone) && f.overlaps(exposed) }
	delayed := false
	for _, f := range h.faults {
		if hits(f) && f.kind.delaysWrites() && f.end.Add(excuseSlack).After(exposed.end) {
			exposed.end, delayed = f.end.Add(excuseSlack), true
		}
	}
	return slices.ContainsFunc(h.faults, func(f *fault) bool {
		loses := f.kind == killProxy || f.kind == failover || f.kind == drainProxy && delayed
		return hits(f) && (loses || f.kind == pauseProxy && b.cause != record.OwnerDied)
	})
}
