package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

const (
	// renewalsPerLease lets two renewals in a row fail before the lease lapses.
	renewalsPerLease = 3

	firstRetry   = 50 * time.Millisecond
	slowestRetry = 500 * time.Millisecond
	longestRetry = time.Hour
)

// write is one step on a claim's record.
type write func(context.Context, *record.Claim) error

// Run is a request that holds its key. Its lease is renewed until one of Answered, Lost and NeverSent ends it.
// Only the first of those counts. Each returns once the store has taken the ending, or has failed to and will be retried.
type Run struct {
	Route *policy.Route
	// Memory holds the answer until it is stored.
	Memory *Memory
	// Deadline is when the route's timeout is over.
	Deadline time.Time

	call  *Call
	claim *record.Claim

	mu      sync.Mutex
	ended   bool
	renewal *time.Timer
}

func (c *Call) startRun(claim *record.Claim, deadline time.Time) *Run {
	c.engine.Metrics.RunsInFlight.Inc()
	c.markSpan("claimed")
	run := &Run{Route: c.Route, Memory: &c.Memory, Deadline: deadline, call: c, claim: claim}
	run.mu.Lock()
	defer run.mu.Unlock()
	run.renewal = time.AfterFunc(claim.Lease/renewalsPerLease, run.renew)
	return run
}

// Answered ends a run with the service's answer.
func (r *Run) Answered(answer *record.Answer) {
	switch {
	case r.Route.ReleaseOn.Has(answer.Status):
		r.NeverSent()
	case r.Route.FailOn.Has(answer.Status):
		r.finish(Failed, record.Ending{State: record.Failed, Cause: record.FailedAnswer, Answer: storable(answer, r.Route)})
	default:
		r.finish(Executed, record.Ending{State: record.Completed, Answer: storable(answer, r.Route)})
	}
}

// Lost ends a run that may have taken effect, but gave no whole answer.
func (r *Run) Lost(cause record.Cause) {
	if r.finish(Unknown, record.Ending{State: record.Failed, Cause: cause}) && !r.Route.Observe {
		r.call.log(slog.LevelWarn, "a run's outcome is unknown", slog.String("cause", string(cause)))
	}
}

// NeverSent frees the key of a run that provably did nothing.
func (r *Run) NeverSent() { r.end(Released, "release", r.call.engine.Store.Release) }

// CountSaved notes that the run's answer came after its caller had left.
func (r *Run) CountSaved() {
	r.call.engine.Metrics.AnswersSaved.WithLabelValues(r.Route.Policy.String(), r.Route.Name).Inc()
}

func (r *Run) finish(outcome Outcome, ending record.Ending) bool {
	return r.end(outcome, "finish", func(ctx context.Context, claim *record.Claim) error {
		return r.call.engine.Store.Finish(ctx, claim, ending)
	})
}

// end reports whether this was the run's first ending.
func (r *Run) end(outcome Outcome, operation string, step write) bool {
	r.mu.Lock()
	first := !r.ended
	r.ended = true
	r.renewal.Stop()
	r.mu.Unlock()
	if !first {
		return false
	}

	call, start := r.call, time.Now()
	call.markSpan("run ended")
	if err := call.apply(context.WithoutCancel(call.ctx), r.claim, operation, step); err != nil {
		call.retry(r.claim, operation, step, call.free)
	} else {
		call.free()
	}
	call.engine.Metrics.OwnTime.WithLabelValues("response").Observe(time.Since(start).Seconds())
	call.engine.Metrics.RunsInFlight.Dec()
	call.count(outcome)
	return true
}

func (r *Run) renew() {
	start, engine := time.Now(), r.call.engine
	err := engine.measure("renew", func() error { return engine.Store.Renew(context.WithoutCancel(r.call.ctx), r.claim) })

	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended && !errors.Is(err, record.ErrNotOwner) {
		r.renewal.Reset(r.claim.Lease/renewalsPerLease - time.Since(start))
	}
}

// apply tries a write once, and returns an error only if trying again can help.
func (c *Call) apply(ctx context.Context, claim *record.Claim, operation string, step write) error {
	err := c.engine.measure(operation, func() error { return step(ctx, claim) })
	if errors.Is(err, record.ErrNotOwner) || errors.Is(err, record.ErrUnreadable) {
		c.log(slog.LevelWarn, "a run ended after its key had changed hands, and was not recorded", slog.Any("error", err))
		return nil
	}
	return err
}

// retry repeats a write in the background until it lands or no longer matters, and then calls done.
func (c *Call) retry(claim *record.Claim, operation string, step write, done func()) {
	engine := c.engine
	engine.Metrics.PendingWrites.Inc()
	engine.retries.Go(func() {
		defer engine.Metrics.PendingWrites.Dec()
		defer done()
		pauses := backoff.NewExponentialBackOff()
		pauses.InitialInterval, pauses.MaxInterval = firstRetry, slowestRetry
		_, err := backoff.Retry(engine.retryCtx, func() (struct{}, error) {
			return struct{}{}, c.apply(engine.retryCtx, claim, operation, step)
		}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(min(claim.Timeout+claim.TTL, longestRetry)))
		if err != nil {
			c.log(slog.LevelError, "gave up on a write, so the key's outcome may read as unknown",
				slog.String("operation", operation), slog.Any("error", err))
		}
	})
}
