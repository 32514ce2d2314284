package controllers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/render"
)

// Run operates until ctx ends.
func Run(ctx context.Context, options Options) error {
	mgr, err := newManager(options)
	if err != nil {
		return fmt.Errorf("connect to the cluster: %w", err)
	}
	secrets := newSecrets(mgr, options)
	if err := secrets.ensure(ctx); err != nil {
		return err
	}
	install, err := newInstall(options, secrets.tokenKey())
	if err != nil {
		return err
	}
	// A second cache, so that ConfigMaps and grants need no rights beyond the operator's namespace.
	home, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DefaultNamespaces: map[string]cache.Config{options.Namespace: {}},
	})
	if err != nil {
		return err
	}

	r := newReconciler(mgr, home, install, options.Log)
	if err := r.watch(ctx, mgr); err != nil {
		return err
	}
	if err := errors.Join(
		mgr.Add(everywhere(home.Start)),
		mgr.Add(every(2*time.Second, options.Log, r.apis.refresh)),
		mgr.Add(every(5*time.Second, options.Log, secrets.ensure)),
		mgr.Add(&manager.Server{Name: "metrics", Server: &http.Server{
			Addr: options.MetricsAddress, Handler: newMetricsHandler(mgr.GetCache()), ReadHeaderTimeout: 5 * time.Second,
		}}),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(options.Config)
	config.QPS = -1 // The API server's own fairness sets the pace.
	return manager.New(config, manager.Options{
		Scheme:  scheme,
		Logger:  logr.FromSlogHandler(options.Log.Handler()),
		Metrics: metricsserver.Options{BindAddress: "0"},
		Client:  client.Options{FieldOwner: label.Operator},
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			// Nothing that is read from the cache is changed.
			DefaultUnsafeDisableDeepCopy: new(true),
			ByObject:                     map[client.Object]cache.ByObject{&corev1.Pod{}: {Transform: trimPod}},
		},
		LeaderElection:                options.LeaderElection,
		LeaderElectionID:              label.Operator,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
	})
}

func newInstall(options Options, key []byte) (*plan.Install, error) {
	install := plan.Install{
		Namespace: options.Namespace, ProxyService: options.ProxyService, ProxyPort: options.ProxyPort, ProxyServiceAccount: options.ProxyServiceAccount,
		RootNamespace: options.IstioRootNamespace, TrustDomain: options.TrustDomain, ClusterDomain: options.ClusterDomain,
		Drain: options.EnvoyDrain, Key: key,
	}
	var err error
	install.Edition, err = render.Edition(install)
	return &install, err
}

// everywhere runs on each replica of the operator, not only on the leader.
type everywhere func(context.Context) error

func (e everywhere) Start(ctx context.Context) error { return e(ctx) }
func (everywhere) NeedLeaderElection() bool          { return false }

func every(period time.Duration, log *slog.Logger, check func(context.Context) error) everywhere {
	return func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := check(ctx); err != nil && ctx.Err() == nil {
				log.WarnContext(ctx, "a periodic check failed", "error", err)
			}
		}, period)
		return nil
	}
}
