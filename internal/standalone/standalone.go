// Package standalone runs Envoy and the proxy in front of one service, with no cluster.
package standalone

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/policyfile"
	"hapax.dev/hapax/proxy"
)

// Options configure Run.
type Options struct {
	Listen   envoyconfig.Address
	Upstream envoyconfig.Upstream
	// EnvoyPath is empty to look on PATH.
	EnvoyPath string
	EnvoyLogs io.Writer
	// Proxy needs a PolicyFile and a Logger. Without a Redis URL, records are kept in memory.
	Proxy proxy.Options
	// OnReady is called once requests are served.
	OnReady func()
}

// Run serves until ctx ends, and then lets the runs in flight finish.
func Run(ctx context.Context, options Options) error {
	file, err := policyfile.Open(options.Proxy.PolicyFile)
	if err != nil {
		return err
	}
	envoyPath, err := FindEnvoy(ctx, options.EnvoyPath)
	if err != nil {
		return err
	}
	// Only this user can enter it, which is what keeps others from the proxy's socket.
	dir, err := os.MkdirTemp("", "hapax-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	afterDrain, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if options.Proxy.Redis.URL == "" {
		if options.Proxy.Redis.URL, err = startEmbeddedStore(afterDrain); err != nil {
			return err
		}
		options.Proxy.Logger.WarnContext(ctx, "records are kept in memory and forgotten on exit, after which a retry runs again: pass --redis to keep them")
	}

	socket := envoyconfig.Address{Socket: filepath.Join(dir, "proxy.sock")}
	options.Proxy.Listen = socket.String()
	config := envoyconfig.Standalone{Listen: options.Listen, Upstream: options.Upstream, Proxies: []envoyconfig.Address{socket}, Routes: file.Router().Routes()}

	// The end of either process ends the other, but Envoy outlasts the proxy's drain.
	processes, running := errgroup.WithContext(ctx)
	drained := make(chan struct{})
	processes.Go(func() error {
		defer close(drained)
		return proxy.Run(running, options.Proxy)
	})
	processes.Go(func() error {
		envoy, err := startOnceProxyListens(running, envoyPath, dir, config, options.EnvoyLogs)
		if err != nil {
			return unlessStopped(running, err)
		}
		defer envoy.Stop()
		options.OnReady()
		select {
		case <-envoy.exited:
			return envoy.exitError()
		case <-drained:
			envoy.finishRequests(afterDrain)
			return nil
		}
	})
	return processes.Wait()
}

func startOnceProxyListens(ctx context.Context, path, dir string, config envoyconfig.Standalone, logs io.Writer) (*Envoy, error) {
	if err := wait.PollUntilContextCancel(ctx, adminPoll, true, func(context.Context) (bool, error) {
		_, err := os.Stat(config.Proxies[0].Socket)
		return err == nil, nil
	}); err != nil {
		return nil, err
	}
	return StartEnvoy(ctx, path, dir, config.Bootstrap(), logs)
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Whatever ended ctx is the cause.
	}
	return err
}
