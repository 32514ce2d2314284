package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/redisstore"
)

const storeCheckInterval = 5 * time.Second

func (r *replica) newStatusPages() *http.ServeMux {
	r.collected.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	exposition := promhttp.HandlerFor(r.collected, promhttp.HandlerOpts{})

	pages := http.NewServeMux()
	pages.HandleFunc("GET /metrics", func(w http.ResponseWriter, request *http.Request) {
		for _, route := range r.registry.Routes() {
			engine.Declare(r.metrics, route)
		}
		exposition.ServeHTTP(w, request)
	})
	pages.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	// Redis plays no part in readiness: while it is down, the proxy is still needed to refuse or pass requests.
	pages.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case r.draining.Load():
			http.Error(w, "draining", http.StatusServiceUnavailable)
		case !r.loaded():
			http.Error(w, "loading policies", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	return pages
}

// watchStore keeps the gauges on Redis current, and logs each change.
func (r *replica) watchStore(ctx context.Context, store *redisstore.Store) {
	wasUp, wasEvicting := true, false
	for ctx.Err() == nil {
		err := store.Ping(ctx)
		if up := err == nil; up != wasUp && ctx.Err() == nil {
			if wasUp = up; up {
				r.Logger.InfoContext(ctx, "Redis is back")
			} else {
				r.Logger.ErrorContext(ctx, "Redis cannot be reached", slog.Any("error", err))
			}
		}
		if evicting, err := store.Evicts(ctx); err == nil && evicting != wasEvicting {
			if wasEvicting = evicting; evicting {
				r.Logger.WarnContext(ctx, "REDIS MAY EVICT RECORDS, AND A REQUEST WHOSE RECORD IS GONE RUNS AGAIN: set maxmemory-policy to noeviction")
			}
		}
		r.metrics.StoreUp.Set(oneIf(wasUp))
		r.metrics.StoreEvicting.Set(oneIf(wasEvicting))

		select {
		case <-ctx.Done():
		case <-time.After(storeCheckInterval):
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
