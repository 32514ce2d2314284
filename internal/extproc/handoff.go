package extproc

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/record"
)

// ticketLife is how long the copy of a request has to show up. It needs only a hop inside Envoy.
const ticketLife = 5 * time.Second

// delivery is what a detached run's caller gets: an answer or a problem.
type delivery struct {
	answer  *record.Answer
	problem *engine.Problem
	// answered is true if the service gave a whole answer.
	answered bool
}

// handoff joins the streams of one detached run: the caller's, and that of the copy which goes to the service.
type handoff struct {
	ticket string
	run    *engine.Run
	grpc   bool

	// spent is set once, by the copy when it presents the ticket or by whoever revokes it. So a copy that is let through
	// and a key that is freed rule each other out.
	spent   atomic.Bool
	expiry  *time.Timer
	onSpent func()

	result chan delivery
	// caller ends with the caller's stream.
	caller context.Context
}

// spend reports whether the ticket was still good.
func (h *handoff) spend() bool {
	if h.spent.Swap(true) {
		return false
	}
	h.onSpent()
	return true
}

// revoke frees the key, unless the copy is already under way.
func (h *handoff) revoke() {
	if h.spend() {
		h.abort()
	}
}

// abort is for whoever spent the ticket and does not let the copy through.
func (h *handoff) abort() {
	h.run.NeverSent()
	h.deliver(delivery{problem: engine.ProblemNotStarted})
}

// deliver is called once, by whoever spent the ticket.
func (h *handoff) deliver(result delivery) {
	if result.answered && h.caller.Err() != nil {
		h.run.CountSaved()
	}
	h.result <- result
}

// handoffs are the detached runs whose callers are still there.
type handoffs struct {
	mu       sync.Mutex
	byTicket map[string]*handoff
	closed   bool
	unspent  sync.WaitGroup
}

// issue returns nil once the replica is shutting down, since the copy's stream might no longer reach it.
func (all *handoffs) issue(caller context.Context, run *engine.Run, grpc bool) *handoff {
	h := &handoff{caller: caller, ticket: rand.Text(), run: run, grpc: grpc, onSpent: all.unspent.Done, result: make(chan delivery, 1)}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		return nil
	}
	if all.byTicket == nil {
		all.byTicket = map[string]*handoff{}
	}
	all.byTicket[h.ticket] = h
	all.unspent.Add(1)
	h.expiry = time.AfterFunc(ticketLife, h.revoke)
	return h
}

func (all *handoffs) find(ticket string) *handoff {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byTicket[ticket]
}

// withdraw is called when the caller's stream ends. A copy that is under way carries on.
func (all *handoffs) withdraw(h *handoff) {
	all.mu.Lock()
	delete(all.byTicket, h.ticket)
	all.mu.Unlock()
	h.expiry.Stop()
	h.revoke()
}

func (all *handoffs) close() {
	all.mu.Lock()
	all.closed = true
	all.mu.Unlock()
	all.unspent.Wait()
}
