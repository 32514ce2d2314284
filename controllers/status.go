package controllers

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/plan"
)

// longestNote is the most that the API server takes in an event.
const longestNote = 1024

// report writes the statuses that have changed.
func (r *reconciler) report(ctx context.Context, o *rollout) error {
	return inParallel(o.plan.Verdicts, func(verdict plan.Verdict) error {
		status := verdict.Status(plan.Progress{Obstacle: o.obstacle, Serves: o.serves})
		if equality.Semantic.DeepEqual(status, verdict.Source.Status) {
			return nil
		}
		updated := verdict.Source.DeepCopy()
		updated.Status = status
		switch err := r.writer.Status().Update(ctx, updated); {
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			// The cache is behind, and its catching up brings another round.
			return nil
		case err != nil:
			return fmt.Errorf("write the status of %s: %w", updated.Name, err)
		}
		r.announce(updated, verdict.Source.Status.Conditions)
		return nil
	})
}

// announce records an event when Ready has a new reason or generation, or there is a new warning.
func (r *reconciler) announce(policy *v1alpha1.IdempotencyPolicy, before []metav1.Condition) {
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionWarning} {
		now := meta.FindStatusCondition(policy.Status.Conditions, kind)
		if now == nil || slices.ContainsFunc(before, func(old metav1.Condition) bool {
			return old.Type == kind && old.Reason == now.Reason && old.ObservedGeneration == now.ObservedGeneration
		}) {
			continue
		}
		severity := corev1.EventTypeWarning
		if kind == v1alpha1.ConditionReady && now.Status == metav1.ConditionTrue {
			severity = corev1.EventTypeNormal
		}
		r.events.Eventf(policy, nil, severity, now.Reason, "Reconcile", "%s", plan.Shorten(now.Message, longestNote))
	}
}
