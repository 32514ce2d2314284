package controllers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"hapax.dev/hapax/internal/envoygateway"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/render"
)

// parallelism bounds both the namespaces in hand and the writes in flight for each.
const parallelism = 8

// rollout takes a namespace's generated objects as far towards a plan as is safe.
type rollout struct {
	install  *plan.Install
	plan     *plan.Plan
	objects  *objectSet
	replicas replicas
	// unpublished says why the replicas cannot have the plan's snapshot.
	unpublished error

	rendered map[string]render.Objects // by renderKey
	failures map[string]error          // by target ID
}

// renderKey changes whenever a target's objects do.
func renderKey(target *plan.Target) string { return target.Name + strings.Join(target.Receipts(), "") }

// attach writes the objects of each target that is ready for them. It reuses what was rendered before.
func (o *rollout) attach(ctx context.Context, before map[string]render.Objects) error {
	o.rendered, o.failures = map[string]render.Objects{}, map[string]error{}
	var mu sync.Mutex
	_ = inParallel(o.plan.Targets, func(target *plan.Target) (err error) {
		key := renderKey(target)
		objects, known := before[key]
		if !known {
			objects, err = render.Target(o.install, target)
		}
		rendered := err == nil
		if rendered {
			err = o.attachOne(ctx, target, objects)
		}
		mu.Lock()
		defer mu.Unlock()
		if rendered {
			o.rendered[key] = objects
		}
		if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			o.failures[target.ID] = err
		}
		return nil
	})
	return errors.Join(slices.Collect(maps.Values(o.failures))...)
}

func (o *rollout) attachOne(ctx context.Context, target *plan.Target, objects render.Objects) error {
	current := o.attachmentOf(target)
	attached := lists(current, label.Target, target.ID)
	confirmed := o.replicas.problem(o.install, target.Receipts()...) == nil
	// With the proxy down, an edit must still reach Envoy: it may be the one that lets traffic pass. No replica is
	// behind then, as each loads the snapshot before it serves.
	mayWrite := confirmed && (current != nil || !target.Held) || attached && len(o.replicas) == 0
	if !mayWrite && !attached {
		return nil
	}
	for _, support := range objects.Support {
		if err := o.objects.apply(ctx, support); err != nil {
			return err
		}
	}
	if !mayWrite {
		return nil
	}
	return o.objects.apply(ctx, objects.Attachment)
}

func (o *rollout) attachmentOf(target *plan.Target) *unstructured.Unstructured {
	kind := render.EnvoyFilterKind
	if target.Route != nil {
		kind = envoygateway.ExtensionPolicyKind
	}
	return o.objects.get(objectKey{kind.Kind, target.Namespace, target.Name})
}

// detach deletes the attachments that the plan has no use for. It waits for no replica, but the filter of a policy
// that is moving stays until its new one is in place.
func (o *rollout) detach(ctx context.Context) error {
	wanted := sets.New[*unstructured.Unstructured]()
	var moving []string
	for _, target := range o.plan.Targets {
		attachment := o.attachmentOf(target)
		wanted.Insert(attachment)
		for _, member := range target.Members {
			if !target.Held && !lists(attachment, label.Policies, member.Policy.Name) {
				moving = append(moving, member.Policy.Name)
			}
		}
	}
	return inParallel(o.objects.withRole(label.Attachment), func(attachment *unstructured.Unstructured) error {
		if wanted.Has(attachment) || slices.ContainsFunc(moving, func(name string) bool { return lists(attachment, label.Policies, name) }) {
			return nil
		}
		return o.objects.remove(ctx, attachment)
	})
}

// sweep deletes the support of targets that have drained.
func (o *rollout) sweep(ctx context.Context) error {
	inUse := o.objects.attached()
	for _, target := range o.plan.Snapshot.Targets {
		inUse.Insert(target.ID)
	}
	return inParallel(o.objects.withRole(label.Support), func(support *unstructured.Unstructured) error {
		if inUse.Has(support.GetAnnotations()[label.Target]) {
			return nil
		}
		return o.objects.remove(ctx, support)
	})
}

// obstacle says what keeps a policy's accepted generation from being in force on a target, or nil.
func (o *rollout) obstacle(seat plan.Seat) *plan.Problem {
	attachment := o.attachmentOf(seat.Target)
	written := lists(attachment, label.Receipts, seat.Receipt)
	if err := o.failures[seat.Target.ID]; err != nil {
		return applyFailed(err)
	}
	if o.unpublished != nil && !written {
		return applyFailed(o.unpublished)
	}

	awaited := []string{seat.Receipt}
	if !written {
		awaited = seat.Target.Receipts()
	}
	if problem := o.replicas.problem(o.install, awaited...); problem != nil {
		return problem
	}
	if !written {
		return new(plan.Problemf(plan.ApplyFailed, "The filter cannot be attached. The namespace may be being deleted."))
	}
	if seat.Target.Route == nil {
		return nil
	}
	child, err := convert[envoygateway.ExtensionPolicy](attachment)
	if err != nil {
		return applyFailed(err)
	}
	return seat.Target.Route.Mirror(child)
}

func applyFailed(err error) *plan.Problem {
	return new(plan.Problemf(plan.ApplyFailed, "The operator keeps trying to %v", err))
}

// serves reports whether some attachment was made from some generation of the policy.
func (o *rollout) serves(policy string) bool {
	return slices.ContainsFunc(o.objects.withRole(label.Attachment), func(attachment *unstructured.Unstructured) bool {
		return lists(attachment, label.Policies, policy)
	})
}

// inParallel does every item, whatever becomes of the others.
func inParallel[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = do(item)
			return nil
		})
	}
	return errors.Join(append(errs, group.Wait())...)
}
