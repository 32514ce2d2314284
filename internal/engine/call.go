package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/record"
)

// largeBody is the size from which reading a body takes memory worth bounding.
const largeBody = 64 << 10

// Decision is what to do with a request. With neither a Run, a Replay nor a Problem, it passes untouched.
type Decision struct {
	Outcome Outcome
	Run     *Run
	Replay  *record.Answer
	Problem *Problem
}

// Call is one request to a protected route. It ends with its first Decision, or with the Run in that, or by Abandon.
// Its methods are called one at a time.
type Call struct {
	Route   *policy.Route
	Request *identity.Request
	// Memory holds the request's body until the decision, and the answer after it.
	Memory Memory

	engine   *Engine
	ctx      context.Context
	span     trace.Span
	admitted bool
	decided  bool
	key      string
	scope    []string
}

// Begin starts a call from a request's headers. The context ends when the caller leaves.
func (e *Engine) Begin(ctx context.Context, route *policy.Route, request *identity.Request) *Call {
	call := &Call{Route: route, Request: request, Memory: Memory{engine: e, impatient: route.Observe}, engine: e, ctx: ctx}
	e.allowFor(route.WaitForResult + route.Timeout)
	call.startSpan()
	return call
}

// Screen decides on what the headers alone settle, given the body's declared size (negative if there is none).
// If it does not decide, the caller reads the body into Request and calls Decide.
func (c *Call) Screen(size int) (Decision, bool) {
	if c.Route.Identity.KeyHeader() != "" {
		if decision, decided := c.identify(); decided {
			return c.conclude(decision), true
		}
	}
	if size > c.Route.MaxRequestSize {
		return c.RefuseSize(), true
	}
	if c.admitted = c.engine.requests.TryAcquire(1); !c.admitted {
		return c.RefuseLoad(), true
	}
	return Decision{}, false
}

// Decide claims the key, or says what stands in the way. Before it waits for another request's answer, it calls
// beforeWait with the longest that this can take.
func (c *Call) Decide(beforeWait func(time.Duration)) Decision {
	start := time.Now()
	fingerprint, decision, decided := c.read()
	if decided {
		return c.conclude(decision)
	}
	claim := c.newClaim(fingerprint)
	decision = c.bid(claim)
	c.engine.Metrics.OwnTime.WithLabelValues("request").Observe(time.Since(start).Seconds())

	if decision == inProgress && c.Route.WaitForResult > 0 && !c.Route.Observe {
		decision = c.wait(claim, beforeWait)
	}
	return c.conclude(decision)
}

// RefuseSize decides on a body that turned out to be over the limit.
func (c *Call) RefuseSize() Decision { return c.conclude(tooLarge(c.Route.MaxRequestSize)) }

// RefuseLoad decides on a body for which Memory has no room.
func (c *Call) RefuseLoad() Decision { return c.conclude(overloaded) }

// RefuseKind decides on a request that has no single body and answer.
func (c *Call) RefuseKind(detail string) Decision { return c.conclude(unsupported(detail)) }

// Skip lets an observed request pass that cannot be read without changing it.
func (c *Call) Skip() Decision { return c.conclude(Decision{Outcome: Skipped}) }

// Abandon ends a call whose caller left before the decision. After one it does nothing.
func (c *Call) Abandon() {
	if !c.decided {
		c.decided = true
		c.endSpan("")
		c.free()
	}
}

func (c *Call) identify() (Decision, bool) {
	var err error
	c.key, err = c.Route.Identity.Key(c.Request)
	switch {
	case errors.Is(err, identity.ErrKeyMissing) && c.Route.KeyOptional:
		return Decision{Outcome: Unkeyed}, true
	case errors.Is(err, identity.ErrKeyMissing):
		return keyMissing(c.Route.Identity.KeyPlace()), true
	case err != nil:
		return keyInvalid(err), true
	}
	if c.scope, err = c.Route.Identity.Scope(c.Request); err != nil {
		return scopeMissing(err), true
	}
	return Decision{}, false
}

// read takes from the body what is needed of it.
func (c *Call) read() (record.Fingerprint, Decision, bool) {
	if len(c.Request.Body) > largeBody || c.Request.Headers.Get("content-encoding") != "" || c.Request.Headers.Get("grpc-encoding") != "" {
		c.engine.parsers <- struct{}{}
		defer func() { <-c.engine.parsers }()
	}
	if c.key == "" {
		if decision, decided := c.identify(); decided {
			return record.Fingerprint{}, decision, true
		}
	}
	fingerprint, fallback := c.Route.Identity.Fingerprint(c.Request)
	if fallback != "" {
		c.engine.Metrics.HashFallbacks.WithLabelValues(c.Route.Policy.String(), c.Route.Name, string(fallback)).Inc()
	}
	return fingerprint, Decision{}, false
}

// conclude is the one way out of a call, and so the place where Observe turns every answer of ours into a pass.
func (c *Call) conclude(decision Decision) Decision {
	c.decided = true
	if decision.Run != nil {
		c.Memory.Release()
		return decision
	}
	c.count(decision.Outcome)
	c.free()
	if c.Route.Observe {
		return Decision{Outcome: decision.Outcome}
	}
	return decision
}

func (c *Call) count(outcome Outcome) {
	c.engine.Metrics.Requests.WithLabelValues(c.Route.Policy.String(), c.Route.Name, modeOf(c.Route), string(outcome)).Inc()
	c.endSpan(outcome)
	c.log(slog.LevelDebug, "request ended", slog.String("outcome", string(outcome)))
}

func (c *Call) free() {
	c.Memory.Release()
	if c.admitted {
		c.admitted = false
		c.engine.requests.Release(1)
	}
}

func (c *Call) log(level slog.Level, message string, attributes ...slog.Attr) {
	if c.engine.Logger.Enabled(c.ctx, level) {
		c.engine.Logger.LogAttrs(c.ctx, level, message, append(attributes, //nolint:sloglint // Its callers' messages are constants.
			slog.String("policy", c.Route.Policy.String()), slog.String("route", c.Route.Name), slog.String("request_id", c.requestID()))...)
	}
}
