package chaos_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"hapax.dev/hapax/internal/record"
)

// span is a stretch of the test's one clock. Its end is zero while it lasts.
type span struct{ start, end time.Time }

func (s span) overlaps(other span) bool {
	return (s.end.IsZero() || !s.end.Before(other.start)) && (other.end.IsZero() || !other.end.Before(s.start))
}

// attempt is one request as its client saw it.
type attempt struct {
	span
	amount int
	// status is 0 if the client gave up, or the answer broke off.
	status   int
	problem  string
	replayed bool
	// run is the number of the run that the answer claims to come from, or 0.
	run  int
	body string
}

// run is one request as the service saw it.
type run struct {
	span
	number int
	by     *attempt
	status int
	body   string
}

// hadEffect is false of the answer that the policy takes to mean "nothing happened".
func (r *run) hadEffect() bool { return r.status != http.StatusTooManyRequests }

// story is all that happened to one key.
type story struct {
	key      string
	route    string
	attempts []*attempt
	runs     []*run
	// blocked is set if the key's outcome was still unknown after all faults had ended.
	blocked *blockage
}

// blockage is what Redis and the links know of the claim that blocks a key.
type blockage struct {
	cause   record.Cause
	replica int
	claimed time.Time
}

type fault struct {
	span
	kind faultKind
	// replica is everyone for a fault in Redis itself.
	replica int
}

const everyone = -1

// history is written by the clients, the service and the faults at once, and holds the lock for all that it points to.
type history struct {
	sync.Mutex
	stories  map[string]*story
	attempts []*attempt
	runs     int
	faults   []*fault
}

func newHistory() *history { return &history{stories: map[string]*story{}} }

func (h *history) update(change func()) {
	h.Lock()
	defer h.Unlock()
	change()
}

func (h *history) requests() int {
	h.Lock()
	defer h.Unlock()
	return len(h.attempts)
}

func (h *history) faultCount() int {
	h.Lock()
	defer h.Unlock()
	return len(h.faults)
}

func (h *history) runsOf(s *story) int {
	h.Lock()
	defer h.Unlock()
	return len(s.runs)
}

// tally counts the answers by kind, the faults by kind, and what became of the keys.
func (h *history) tally() tally {
	h.Lock()
	defer h.Unlock()
	t := tally{"requests": len(h.attempts), "keys": len(h.stories), "runs": h.runs, "faults": len(h.faults)}
	for _, a := range h.attempts {
		t["answer: "+a.kind()]++
	}
	for _, f := range h.faults {
		t["fault: "+string(f.kind)]++
	}
	for _, s := range h.stories {
		if s.blocked != nil {
			t["blocked: "+string(s.blocked.cause)]++
		}
	}
	return t
}

func (a *attempt) kind() string {
	switch {
	case a.status == 0:
		return "none"
	case a.replayed:
		return "replay"
	case a.run != 0:
		return "first"
	case a.problem != "":
		return a.problem
	default:
		return fmt.Sprintf("%d from Envoy", a.status)
	}
}

type tally map[string]int

func (t tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "%8d  %s\n", t[name], name)
	}
	return text.String()
}

// tell sets out a story and the faults around it, for the person who has to explain a violation.
func (h *history) tell(s *story) string {
	var lines []string
	whole := span{s.attempts[0].start.Add(-excuseSlack), s.attempts[0].start.Add(4 * excuseSlack)}
	add := func(when span, format string, args ...any) {
		const clock = "15:04:05.000"
		lines = append(lines, fmt.Sprintf("  %s-%s ", when.start.Format(clock), when.end.Format(clock))+fmt.Sprintf(format, args...))
	}
	for _, a := range s.attempts {
		add(a.span, "request for %d: %d %s, of run %d", a.amount, a.status, a.kind(), a.run)
	}
	for _, r := range s.runs {
		add(r.span, "RUN %d: %d", r.number, r.status)
	}
	for _, f := range h.faults {
		if f.overlaps(whole) {
			add(f.span, "fault %s, replica %d", f.kind, f.replica)
		}
	}
	if b := s.blocked; b != nil {
		add(span{b.claimed, b.claimed}, "the blocking claim, by replica %d: %s", b.replica, b.cause)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// answerKinds lists each kind of answer that a client got.
func (h *history) answerKinds() (kinds []string) {
	for name := range h.tally() {
		if kind, isAnswer := strings.CutPrefix(name, "answer: "); isAnswer {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
