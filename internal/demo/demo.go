// Package demo puts Hapax in front of a sample payment service, and narrates a tour of it.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/standalone"
	"hapax.dev/hapax/proxy"
)

//go:embed policy.yaml
var policy []byte

// Options configure Run.
type Options struct {
	// EnvoyPath is empty to look on PATH.
	EnvoyPath string
	// Keep leaves everything up after the tour, until the context ends.
	Keep      bool
	Out, Logs io.Writer
}

// Run fails if an answer is not what the tour says that it will be.
func Run(ctx context.Context, options Options) error {
	dir, err := os.MkdirTemp("", "hapax-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	policyFile := filepath.Join(dir, "policy.yaml")
	if err := os.WriteFile(policyFile, policy, 0o600); err != nil {
		return err
	}

	behind, upstream, err := listenAnywhere()
	if err != nil {
		return err
	}
	service := &payments{runs: map[string]int{}}
	server := &http.Server{Handler: service.routes(), ReadHeaderTimeout: time.Minute}
	defer server.Close()
	go func() { _ = server.Serve(behind) }() // The tour notices if it fails.

	front, listen, err := listenAnywhere()
	if err != nil {
		return err
	}
	_ = front.Close() // Envoy takes the port.

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	tour := &tour{out: options.Out, url: "http://" + listen.String(), service: service}
	guide := func() error {
		if err := tour.take(ctx); err != nil {
			return err
		}
		if options.Keep {
			fmt.Fprintf(options.Out, thingsToTry, tour.url, policyFile)
		} else {
			stop()
		}
		return nil
	}
	parts.Go(func() error {
		return standalone.Run(ctx, standalone.Options{
			Listen: listen, Upstream: envoyconfig.Upstream{Scheme: "http", Address: upstream},
			EnvoyPath: options.EnvoyPath, EnvoyLogs: options.Logs,
			Proxy:   proxy.Options{PolicyFile: policyFile, Logger: slog.New(slog.NewTextHandler(options.Logs, &slog.HandlerOptions{Level: slog.LevelError}))},
			OnReady: func() { parts.Go(guide) },
		})
	})
	return parts.Wait()
}

func listenAnywhere() (net.Listener, envoyconfig.Address, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, envoyconfig.Address{}, err
	}
	address, err := envoyconfig.ParseAddress(listener.Addr().String())
	return listener, address, err
}

const thingsToTry = `
It stays up until you press Ctrl-C. Send each of these twice:

  curl -i %[1]s/payments -H 'Idempotency-Key: mine-1' --json '{"amount":42}'
  curl -i %[1]s/payments -H 'Idempotency-Key: mine-2' --json '{"amount":42,"simulate":"error"}'
  curl -i %[1]s/payments -H 'Idempotency-Key: mine-3' --json '{"amount":42,"simulate":"slow"}' --max-time 0.5

See how often the service ran for each key:

  curl %[1]s/runs

Edits to %[2]s take effect within a second.
`
