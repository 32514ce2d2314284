package controllers

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/snapshot"
)

const (
	askTimeout = 2 * time.Second
	// A replica usually has a new snapshot within milliseconds. Waiting for it spares each policy a passing status.
	patience    = time.Second
	askInterval = 20 * time.Millisecond
)

// replica is a proxy pod that gets traffic.
type replica struct {
	name    string
	uid     types.UID
	address string
	leaving bool

	receipts sets.Set[string]
	failure  error
}

// replicas are all those that serve, with what each has confirmed for one namespace.
type replicas []*replica

func (r *reconciler) servingReplicas(ctx context.Context) (replicas, error) {
	var service corev1.Service
	if err := r.cluster.Get(ctx, client.ObjectKey{Namespace: r.install.Namespace, Name: r.install.ProxyService}, &service); err != nil || len(service.Spec.Selector) == 0 {
		return nil, client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	if err := r.cluster.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector)); err != nil {
		return nil, err
	}
	var serving replicas
	for i := range pods.Items {
		if pod := &pods.Items[i]; isReady(pod) {
			port := cmp.Or(plan.NamedPort(pod, "metrics"), plan.NamedPort(pod, "http-metrics"))
			serving = append(serving, &replica{
				name: pod.Name, uid: pod.UID, leaving: pod.DeletionTimestamp != nil,
				address: net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port))),
			})
		}
	}
	slices.SortFunc(serving, func(a, b *replica) int { return cmp.Compare(a.name, b.name) })
	return serving, nil
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// confirm asks the replicas which of the targets' policies they enforce. What a pod has confirmed before still
// counts, as it never loses a snapshot; so a question that gets lost makes no policy unready.
func (r *reconciler) confirm(ctx context.Context, planned *plan.Plan, before replicas, fresh bool) (replicas, error) {
	serving, err := r.servingReplicas(ctx)
	if err != nil {
		return nil, err
	}
	wanted := sets.New[string]()
	for _, target := range planned.Targets {
		wanted.Insert(target.Receipts()...)
	}
	var deadline time.Time
	if fresh {
		deadline = time.Now().Add(patience)
	}

	var asking sync.WaitGroup
	for _, one := range serving {
		if at := slices.IndexFunc(before, func(known *replica) bool { return known.uid == one.uid }); at >= 0 {
			one.receipts = before[at].receipts.Intersection(wanted)
		}
		asking.Go(func() { one.await(ctx, r.asker, planned.Snapshot.Namespace, wanted, deadline) })
	}
	asking.Wait()
	// A pod that has exited can stay Ready for some seconds more.
	return slices.DeleteFunc(serving, func(one *replica) bool { return one.leaving && one.failure != nil }), nil
}

func (one *replica) await(ctx context.Context, asker *http.Client, namespace string, wanted sets.Set[string], deadline time.Time) {
	for !one.receipts.IsSuperset(wanted) {
		var receipts []string
		if receipts, one.failure = snapshot.Ask(ctx, asker, one.address, namespace); one.failure != nil {
			return
		}
		if one.receipts = sets.New(receipts...); one.receipts.IsSuperset(wanted) || time.Now().After(deadline) {
			return
		}
		time.Sleep(askInterval)
	}
}

// problem is nil if there are replicas and each holds all the receipts.
func (all replicas) problem(install *plan.Install, receipts ...string) *plan.Problem {
	if len(all) == 0 {
		return new(plan.Problemf(plan.ProxyUnavailable, "Service %s/%s has no ready pod. See why the proxy's pods are not ready.", install.Namespace, install.ProxyService))
	}
	for _, one := range all {
		switch {
		case one.receipts.HasAll(receipts...):
		case one.failure != nil:
			// The error itself varies from try to try, and would rewrite the status each time.
			return new(plan.Problemf(plan.ReplicaBehind, "Proxy pod %s gives no confirmation at %s. "+
				"The operator must reach the pod's port named metrics in plain HTTP: exclude that port from the mesh, and allow it in any NetworkPolicy.", one.name, one.address))
		default:
			return new(plan.Problemf(plan.ReplicaBehind, "Proxy pod %s has not yet loaded the latest snapshot. "+
				"If this lasts, read its log: it may be cut off from the API server, or be older than the operator.", one.name))
		}
	}
	return nil
}
