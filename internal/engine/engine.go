// Package engine decides what becomes of each request to a protected route, and sees its run to the end.
// It knows neither Envoy nor Kubernetes.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"hapax.dev/hapax/internal/metrics"
	"hapax.dev/hapax/internal/record"
)

// requestOverhead is about what a request in flight costs beside its bodies: two streams, their stacks and its headers.
const requestOverhead = 32 << 10

// Store keeps the records. Each call is one atomic step, has a short deadline of its own and is safe to repeat.
type Store interface {
	Claim(ctx context.Context, claim *record.Claim) (record.Verdict, error)
	Renew(ctx context.Context, claim *record.Claim) error
	Finish(ctx context.Context, claim *record.Claim, ending record.Ending) error
	Release(ctx context.Context, claim *record.Claim) error
}

// Options configure an Engine.
type Options struct {
	Store Store
	// Lease is how long a run stays PROCESSING after its proxy was last heard of.
	Lease time.Duration
	// MaxBuffered caps the bytes of bodies in memory, and in proportion the number of requests in flight.
	MaxBuffered int
	MaxWaiters  int

	Metrics *metrics.Proxy
	Logger  *slog.Logger
	// Tracer is nil if tracing is off.
	Tracer trace.Tracer
}

// Engine serves any number of requests at once.
type Engine struct {
	Options

	requests *semaphore.Weighted
	bytes    *semaphore.Weighted
	waiters  *semaphore.Weighted
	// parsers bounds the memory of reading large bodies, which more goroutines than cores would not speed up.
	parsers chan struct{}

	// longest is the most that any request so far was allowed to wait and run.
	longest atomic.Int64

	retries     sync.WaitGroup
	retryCtx    context.Context
	stopRetries context.CancelFunc
}

// New returns an Engine, which must be closed.
func New(options Options) *Engine {
	engine := &Engine{
		Options:  options,
		requests: semaphore.NewWeighted(int64(options.MaxBuffered / requestOverhead)),
		bytes:    semaphore.NewWeighted(int64(options.MaxBuffered)),
		waiters:  semaphore.NewWeighted(int64(options.MaxWaiters)),
		parsers:  make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
	engine.retryCtx, engine.stopRetries = context.WithCancel(context.Background())
	return engine
}

// LongestRequest is how long a request that is in flight may still wait and run, at most.
func (e *Engine) LongestRequest() time.Duration { return time.Duration(e.longest.Load()) }

func (e *Engine) allowFor(request time.Duration) {
	for seen := e.longest.Load(); int64(request) > seen && !e.longest.CompareAndSwap(seen, int64(request)); {
		seen = e.longest.Load()
	}
}

// Close gives the writes that are being retried one more lease to land. Call it after the last request has ended.
func (e *Engine) Close() {
	lastChance := time.AfterFunc(e.Lease, e.stopRetries)
	e.retries.Wait()
	lastChance.Stop()
	e.stopRetries()
}

// measure times one operation on the store.
func (e *Engine) measure(operation string, do func() error) error {
	start := time.Now()
	err := do()
	e.Metrics.StoreTime.WithLabelValues(operation).Observe(time.Since(start).Seconds())
	if err != nil && !errors.Is(err, record.ErrNotOwner) {
		e.Metrics.StoreErrors.WithLabelValues(operation).Inc()
	}
	return err
}
