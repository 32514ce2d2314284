package engine

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// startSpan opens the call's span under the trace that the request belongs to.
func (c *Call) startSpan() {
	if c.engine.Tracer == nil {
		return
	}
	parent := propagation.TraceContext{}.Extract(c.ctx, propagation.MapCarrier{
		"traceparent": c.Request.Headers.Get("traceparent"),
		"tracestate":  strings.Join(c.Request.Headers.Values("tracestate"), ","),
	})
	_, c.span = c.engine.Tracer.Start(parent, "hapax "+c.Route.Name, trace.WithAttributes(
		attribute.String("hapax.policy", c.Route.Policy.String()),
		attribute.String("hapax.route", c.Route.Name),
		attribute.String("hapax.mode", modeOf(c.Route)),
	))
}

func (c *Call) markSpan(event string) {
	if c.span != nil {
		c.span.AddEvent(event)
	}
}

// endSpan takes no outcome if the caller left before there was one.
func (c *Call) endSpan(outcome Outcome) {
	if c.span == nil {
		return
	}
	if outcome != "" {
		c.span.SetAttributes(attribute.String("hapax.outcome", string(outcome)))
	}
	if outcome == Unknown || outcome == StoreUnavailable || outcome == Overloaded || outcome == Bypassed {
		c.span.SetStatus(codes.Error, string(outcome))
	}
	c.span.End()
}
