package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

const (
	// A caller chooses these texts, so a record keeps only their start.
	maxPathLength      = 1024
	maxRequestIDLength = 128

	firstPoll   = 10 * time.Millisecond
	slowestPoll = 200 * time.Millisecond
)

func (c *Call) newClaim(fingerprint record.Fingerprint) *record.Claim {
	route, path := c.Route, policy.PathOf(c.Request.Target)
	claim := &record.Claim{
		ID: record.ID{
			Space: record.Space{Namespace: route.Policy.Namespace, Keyspace: route.Policy.Keyspace, Observed: route.Observe},
			Scope: c.scope,
			Key:   c.key,
		},
		Fingerprint: fingerprint,
		Request:     record.Request{Route: route.Name, Method: c.Request.Method, Path: path[:min(len(path), maxPathLength)], RequestID: c.requestID()},

		Lease:        c.engine.Lease,
		Timeout:      route.Timeout,
		TTL:          route.TTL,
		RetryFailed:  route.RetryFailed,
		RetryUnknown: route.RetryUnknown,
	}
	rand.Read(claim.Owner[:])
	return claim
}

func (c *Call) requestID() string {
	id := c.Request.Headers.Get("x-request-id")
	return id[:min(len(id), maxRequestIDLength)]
}

// bid sends the claim once.
func (c *Call) bid(claim *record.Claim) Decision {
	// Taken before Redis takes its own, so that the run is cut off before another claim may replace it.
	deadline := time.Now().Add(claim.Timeout)

	var verdict record.Verdict
	err := c.engine.measure("claim", func() (err error) {
		verdict, err = c.engine.Store.Claim(context.WithoutCancel(c.ctx), claim)
		return err
	})
	if verdict.Lapsed && !c.Route.Observe {
		c.engine.Metrics.LeasesLapsed.WithLabelValues(c.Route.Policy.String(), c.Route.Name).Inc()
	}
	switch {
	case errors.Is(err, record.ErrUnreadable):
		// The key has been used, so not even onUnavailable: Allow lets it run.
		c.log(slog.LevelError, "a record cannot be read", slog.Any("error", err))
		return storeUnavailable
	case err != nil:
		return c.storeFailed(claim, err)
	case verdict.Won:
		return Decision{Outcome: Executed, Run: c.startRun(claim, deadline)}
	default:
		return judge(claim, verdict.Found, verdict.Now)
	}
}

// judge answers a claim that found a record in its way.
func judge(claim *record.Claim, found *record.Record, now time.Time) Decision {
	switch {
	case !found.Fingerprint.Matches(claim.Fingerprint):
		return keyReused
	case found.State == record.Processing:
		return inProgress
	case found.Answer == nil && claim.RetryUnknown:
		return mayStillRun(found.Deadline.Sub(now))
	case found.Answer == nil:
		return blocked
	case found.Answer.Omitted == "" || found.Answer.Omitted == record.Observed:
		return Decision{Outcome: Replayed, Replay: found.Answer}
	default:
		return notReplayable(found.Answer)
	}
}

func (c *Call) storeFailed(claim *record.Claim, err error) Decision {
	c.log(slog.LevelDebug, "a claim failed", slog.Any("error", err))
	if !errors.Is(err, record.ErrNotApplied) {
		// The claim may have landed, or may yet, and would block a key under which nothing ran.
		// The request's place is kept until then, which bounds the number of such retries.
		c.admitted = false
		c.retry(claim, "release", c.engine.Store.Release, func() { c.engine.requests.Release(1) })
	}
	if c.Route.AllowUnavailable && !c.Route.Observe {
		return Decision{Outcome: Bypassed}
	}
	return storeUnavailable
}

// wait repeats a claim that found a run in flight, until that run ends or waitForResult is over.
func (c *Call) wait(claim *record.Claim, beforeWait func(time.Duration)) Decision {
	if !c.engine.waiters.TryAcquire(1) {
		return overloaded
	}
	defer c.engine.waiters.Release(1)
	c.engine.Metrics.Waiters.Inc()
	defer c.engine.Metrics.Waiters.Dec()

	beforeWait(c.Route.WaitForResult)
	end := time.Now().Add(c.Route.WaitForResult)
	for pause := firstPoll; time.Now().Before(end); pause = min(2*pause, slowestPoll) {
		select {
		case <-c.ctx.Done():
			return inProgress
		case <-time.After(min(pause, time.Until(end))):
		}
		switch decision := c.bid(claim); {
		case decision.Outcome == Bypassed:
			return inProgress // Passing now would be a second run for certain.
		case decision != inProgress:
			return decision
		}
	}
	return inProgress
}
