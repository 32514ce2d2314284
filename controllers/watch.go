package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/envoygateway"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/render"
)

var (
	sidecarKind      = render.EnvoyFilterKind.GroupVersion().WithKind("Sidecar")
	gatewayAPI       = schema.GroupVersion{Group: gatewayv1.GroupName, Version: "v1"}
	httpRouteKind    = gatewayAPI.WithKind("HTTPRoute")
	grpcRouteKind    = gatewayAPI.WithKind("GRPCRoute")
	gatewayKind      = gatewayAPI.WithKind("Gateway")
	listenerSetKind  = gatewayAPI.WithKind("ListenerSet")
	gatewayClassKind = gatewayAPI.WithKind("GatewayClass")
)

// watch turns each change in the cluster into the namespaces that it may concern.
func (r *reconciler) watch(ctx context.Context, mgr manager.Manager) error {
	ctrl, err := controller.New("idempotencypolicy", mgr, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: parallelism,
		ReconciliationTimeout:   5 * time.Minute,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
		SkipNameValidation:      new(true), // or Run could be called only once in a process
	})
	if err != nil {
		return err
	}
	asker, err := discovery.NewDiscoveryClientForConfig(mgr.GetConfig())
	if err != nil {
		return err
	}

	apisChanged := make(chan event.GenericEvent, 1)
	r.apis = &apis{discovery: asker, controller: ctrl, optional: r.optionalWatches(), changed: func() {
		select {
		case apisChanged <- event.GenericEvent{Object: &corev1.Namespace{}}:
		default:
		}
	}}
	watch := func(from cache.Cache, object client.Object, namespaces handler.MapFunc, only ...predicate.Predicate) error {
		return ctrl.Watch(source.Kind(from, object, handler.EnqueueRequestsFromMapFunc(namespaces), only...))
	}
	return errors.Join(
		watch(r.cluster, &v1alpha1.IdempotencyPolicy{}, ownNamespace),
		watch(r.cluster, &corev1.Service{}, r.allIfIn(r.install.Namespace)),
		watch(r.cluster, &corev1.Pod{}, r.allIfIn(r.install.Namespace), predicate.Funcs{UpdateFunc: r.podChanged}),
		watch(r.home, &corev1.ConfigMap{}, servedNamespace),
		watch(r.home, objectOf(render.ServiceKind), servedNamespace),
		ctrl.Watch(source.Channel(apisChanged, handler.EnqueueRequestsFromMapFunc(r.allNamespaces))),
		r.apis.refresh(ctx),
	)
}

// optionalWatches lists last the kind that stands for each data plane, so that it is never served before the rest.
func (r *reconciler) optionalWatches() []optionalWatch {
	edited := []predicate.Predicate{predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})}
	return []optionalWatch{
		{sidecarKind, r.cluster, r.allIfIn(r.install.RootNamespace), edited},
		{render.EnvoyFilterKind, r.cluster, servedNamespace, nil},

		{httpRouteKind, r.cluster, ownNamespace, edited},
		{grpcRouteKind, r.cluster, ownNamespace, edited},
		{gatewayKind, r.cluster, r.allNamespaces, edited},
		{listenerSetKind, r.cluster, r.allNamespaces, edited},
		{gatewayClassKind, r.cluster, r.allNamespaces, edited},
		{render.ReferenceGrantKind, r.home, servedNamespace, nil},
		{envoygateway.ProxyKind, r.cluster, r.allNamespaces, edited},
		{envoygateway.TrafficPolicyKind, r.cluster, r.allNamespaces, edited},
		{envoygateway.ExtensionPolicyKind, r.cluster, r.allIfForeign, nil},
	}
}

func requestFor(namespace string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace}}
}

func ownNamespace(_ context.Context, object client.Object) []reconcile.Request {
	return []reconcile.Request{requestFor(object.GetNamespace())}
}

func servedNamespace(_ context.Context, object client.Object) []reconcile.Request {
	if namespace := object.GetLabels()[label.Namespace]; namespace != "" {
		return []reconcile.Request{requestFor(namespace)}
	}
	return nil
}

func (r *reconciler) allNamespaces(ctx context.Context, _ client.Object) []reconcile.Request {
	var policies v1alpha1.IdempotencyPolicyList
	if err := r.cluster.List(ctx, &policies); err != nil {
		r.log.WarnContext(ctx, "cannot list the policies", "error", err)
	}
	requests := sets.New[reconcile.Request]()
	for i := range policies.Items {
		requests.Insert(requestFor(policies.Items[i].Namespace))
	}
	return requests.UnsortedList()
}

// allIfIn is for kinds that concern everyone when they stand in one particular namespace.
func (r *reconciler) allIfIn(namespace string) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []reconcile.Request {
		if object.GetNamespace() == namespace && !isGenerated(object) {
			return r.allNamespaces(ctx, object)
		}
		return ownNamespace(ctx, object)
	}
}

func (r *reconciler) allIfForeign(ctx context.Context, object client.Object) []reconcile.Request {
	if isGenerated(object) {
		return ownNamespace(ctx, object)
	}
	return r.allNamespaces(ctx, object)
}

func isGenerated(object client.Object) bool {
	return object.GetLabels()[label.ManagedBy] == label.Operator
}

// trimPod adds to what a plan needs of a pod what it takes to find a serving replica.
func trimPod(object any) (any, error) {
	pod, isPod := object.(*corev1.Pod)
	if !isPod {
		return object, nil
	}
	trimmed := plan.TrimPod(pod)
	if isReady(pod) {
		trimmed.Status.PodIP = pod.Status.PodIP
		trimmed.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	return trimmed, nil
}

// podChanged lets the readiness of a pod matter only where the proxy runs.
func (r *reconciler) podChanged(update event.UpdateEvent) bool {
	before, after := *update.ObjectOld.(*corev1.Pod), *update.ObjectNew.(*corev1.Pod)
	before.ResourceVersion = after.ResourceVersion
	if after.Namespace != r.install.Namespace {
		before.Status.PodIP, before.Status.Conditions = after.Status.PodIP, after.Status.Conditions
	}
	return !equality.Semantic.DeepEqual(before, after)
}
