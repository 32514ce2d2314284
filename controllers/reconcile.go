package controllers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/render"
	"hapax.dev/hapax/internal/snapshot"
)

// A replica that catches up sends no event.
const recheckReplicas = time.Second

// reconciler handles one namespace at a time, since its policies compete for targets and share a snapshot.
type reconciler struct {
	install *plan.Install
	log     *slog.Logger

	cluster cache.Cache
	home    cache.Cache
	live    client.Reader
	writer  client.Client
	apis    *apis
	events  events.EventRecorder
	asker   *http.Client

	memories sync.Map // namespace to *memory
}

// memory is what the leader keeps of a namespace. While it has one, no hand edit of the ConfigMap can mislead it.
type memory struct {
	published snapshot.Snapshot
	replicas  replicas
	rendered  map[string]render.Objects
}

func newReconciler(mgr manager.Manager, home cache.Cache, install *plan.Install, log *slog.Logger) *reconciler {
	return &reconciler{
		install: install, log: log,
		cluster: mgr.GetCache(), home: home, live: mgr.GetAPIReader(), writer: mgr.GetClient(),
		events: mgr.GetEventRecorder(label.Operator),
		// The default transport would send the question to any HTTP_PROXY.
		asker: &http.Client{Timeout: askTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: parallelism, IdleConnTimeout: time.Minute}},
	}
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace := request.Name
	input, objects, err := r.observe(ctx, namespace)
	if err != nil || input == nil {
		return reconcile.Result{}, err
	}
	known, err := r.recall(ctx, namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	input.Previous = known.published

	o := &rollout{install: r.install, objects: objects}
	if o.plan, err = plan.Make(input); err != nil {
		o.unpublished = fmt.Errorf("fit the snapshot: %w", err)
	}
	if err := errors.Join(r.advance(ctx, o, known), r.report(ctx, o)); err != nil {
		return reconcile.Result{}, err
	}
	if o.plan.Snapshot.Empty() {
		return reconcile.Result{}, r.forget(ctx, namespace, o.plan.ConfigMap)
	}
	return reconcile.Result{RequeueAfter: nextLook(o)}, nil
}

// observe returns no input for a namespace in which Hapax has nothing, and never had.
func (r *reconciler) observe(ctx context.Context, namespace string) (*plan.Input, *objectSet, error) {
	var policies v1alpha1.IdempotencyPolicyList
	policiesErr := r.cluster.List(ctx, &policies, client.InNamespace(namespace))
	objects, objectsErr := r.observeGenerated(ctx, namespace)
	stored, storedErr := r.storedSnapshot(ctx, r.home, namespace)
	if err := errors.Join(policiesErr, objectsErr, storedErr); err != nil {
		return nil, nil, err
	}
	if _, known := r.memories.Load(namespace); !known && stored == nil && len(policies.Items) == 0 && len(objects.objects) == 0 {
		return nil, nil, nil
	}

	mesh, meshErr := r.observeMesh(ctx, namespace)
	gateways, gatewaysErr := r.observeGateways(ctx, namespace)
	return &plan.Input{
		Install: r.install, Namespace: namespace, Policies: policies.Items, Mesh: mesh, Gateways: gateways,
		Attached: objects.attached(), Now: time.Now(),
	}, objects, errors.Join(meshErr, gatewaysErr)
}

// advance keeps the order: the snapshot, its confirmation, the filters; and only then what is no longer wanted.
func (r *reconciler) advance(ctx context.Context, o *rollout, known *memory) error {
	var fresh bool
	var err error
	if o.unpublished == nil {
		if fresh, err = r.publish(ctx, o.plan.Snapshot.Namespace, o.plan.ConfigMap); err != nil {
			o.unpublished = fmt.Errorf("publish the snapshot: %w", err)
		}
	}
	if o.replicas, err = r.confirm(ctx, o.plan, known.replicas, fresh && o.unpublished == nil); err != nil {
		return err
	}
	known.replicas = o.replicas
	if o.unpublished != nil {
		return errors.Join(o.unpublished, o.detach(ctx))
	}

	known.published = *o.plan.Snapshot
	err = o.attach(ctx, known.rendered)
	known.rendered = o.rendered
	return errors.Join(err, o.detach(ctx), o.sweep(ctx))
}

// nextLook says when to come back although nothing in the cluster has changed, or 0 for never.
func nextLook(o *rollout) time.Duration {
	for _, target := range o.plan.Targets {
		if len(o.replicas) > 0 && o.replicas.problem(o.install, target.Receipts()...) != nil {
			return recheckReplicas
		}
	}
	var soonest time.Duration
	for _, target := range o.plan.Snapshot.Targets {
		if left := max(time.Until(target.Expires), time.Millisecond); !target.Expires.IsZero() && (soonest == 0 || left < soonest) {
			soonest = left
		}
	}
	return soonest
}
