// Package proxy is the server that Envoy asks about each protected request.
package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/extproc"
	"hapax.dev/hapax/internal/metrics"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/redisstore"
)

// drainMargin lets the last run be recorded and answered.
const drainMargin = 10 * time.Second

// replica is one running proxy.
type replica struct {
	Options

	registry  policy.Registry
	collected *prometheus.Registry
	metrics   *metrics.Proxy
	engine    *engine.Engine
	processor *extproc.Server
	grpc      *grpc.Server
	health    *health.Server
	http      *http.ServeMux

	// loaded reports whether the policies are at hand.
	loaded   func() bool
	draining atomic.Bool
	// closing ends the streams that are not requests.
	closing chan struct{}
}

// Run serves until ctx ends, and then drains: it lets each run in flight finish, for as long as its timeout allows.
// It starts whether or not Redis is up.
func Run(ctx context.Context, options Options) error {
	options = options.withDefaults()
	if err := options.check(); err != nil {
		return err
	}
	store, err := redisstore.Open(options.Redis) //nolint:contextcheck // Its background work ends with Close, after the drain.
	if err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	defer store.Close()

	// Policies, metrics and checks stay alive through the drain.
	var background sync.WaitGroup
	defer background.Wait()
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()

	tracer, flushSpans, err := newTracer(alive)
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	defer flushSpans()

	r := &replica{Options: options, collected: prometheus.NewRegistry(), health: health.NewServer(), closing: make(chan struct{})}
	r.metrics = metrics.NewProxy(r.collected)
	r.engine = engine.New(engine.Options{
		Store: store, Lease: r.Lease, MaxBuffered: r.MaxBuffered, MaxWaiters: r.MaxWaiters,
		Metrics: r.metrics, Logger: r.Logger, Tracer: tracer,
	})
	defer r.engine.Close()
	r.processor = extproc.NewServer(r.engine, &r.registry, r.Advertise)
	r.grpc, r.http = newGRPCServer(), r.newStatusPages()
	extprocv3.RegisterExternalProcessorServer(r.grpc, r.processor)
	healthv1.RegisterHealthServer(r.grpc, r.health)

	followPolicies, err := r.loadPolicies()
	if err != nil {
		return err
	}
	background.Go(func() { followPolicies(alive) })
	background.Go(func() { r.watchStore(alive, store) })
	return r.serve(ctx)
}

func (r *replica) serve(ctx context.Context) error {
	listener, err := listen(ctx, r.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	failed := make(chan error, 2)
	if r.Metrics != "" {
		listener, err := listen(ctx, r.Metrics)
		if err != nil {
			return fmt.Errorf("metrics: %w", err)
		}
		pages := &http.Server{Handler: r.http, ReadHeaderTimeout: 10 * time.Second}
		defer pages.Close()
		go func() { failed <- pages.Serve(listener) }()
	}
	go func() { failed <- r.grpc.Serve(listener) }()
	r.Logger.InfoContext(ctx, "the proxy is serving", slog.String("address", r.Listen))

	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	r.drain()
	return err
}

// drain stops in the order that fails no request.
func (r *replica) drain() {
	r.Logger.Info("draining")
	// First, because a detached run needs a second stream, which Envoy would no longer send here.
	r.processor.StopDetaching()
	r.draining.Store(true)
	r.health.Shutdown()
	time.Sleep(r.DrainDelay)

	close(r.closing)
	limit := time.AfterFunc(r.engine.LongestRequest()+drainMargin, r.grpc.Stop)
	defer limit.Stop()
	r.grpc.GracefulStop()
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket {
		return new(net.ListenConfig).Listen(ctx, "unix", path)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}
