package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

const (
	controllerName = "hapax.dev/operator"
	// longestMessage keeps a status small, whatever a policy's mistakes or another controller's words.
	longestMessage = 2000
)

// Progress is how far a plan has been carried out.
type Progress struct {
	// Obstacle says what keeps a seat from being in force, or returns nil.
	Obstacle func(Seat) *Problem
	// Serves reports whether some filter is attached for some generation of the named policy.
	Serves func(policy string) bool
}

// Status returns the policy's new status. Conditions that keep their state keep their time.
func (v Verdict) Status(progress Progress) v1alpha1.IdempotencyPolicyStatus {
	old := v.Source.Status
	status := v1alpha1.IdempotencyPolicyStatus{ObservedGeneration: v.Source.Generation, Conditions: slices.Clone(old.Conditions)}

	var problems, warnings []Problem
	enforced := false
	for _, binding := range v.Bindings {
		own := slices.Clone(binding.Problems)
		for _, seat := range binding.Seats {
			if obstacle := progress.Obstacle(seat); obstacle != nil {
				own = append(own, *obstacle)
			} else {
				enforced = true
			}
		}
		status.Ancestors = append(status.Ancestors, v.ancestor(binding.Ref, own))
		problems, warnings = append(problems, own...), append(warnings, binding.Warnings...)
	}
	switch {
	case enforced:
		status.EnforcedGeneration, status.Mode = v.Accepted.Generation, modeOf(v.Accepted.Compiled)
	case old.EnforcedGeneration != 0 && progress.Serves(v.Source.Name):
		status.EnforcedGeneration, status.Mode = old.EnforcedGeneration, old.Mode
	}

	c := conditions{list: &status.Conditions, generation: v.Source.Generation}
	refusal, unready := firstRefusal(problems), gravest(problems)
	if v.Rejection != nil {
		refusal, unready = v.Rejection, v.Rejection
		if v.Accepted != nil {
			unready = new(Problemf(EditRejected, "Generation %d is rejected, and generation %d stays in its place. %s", v.Source.Generation, v.Accepted.Generation, v.Rejection.Message))
		}
	}
	c.setAccepted(refusal)
	c.setReady(unready, v.readyMessage())
	c.setStalled(unready)
	c.setWarning(warnings)
	return status
}

// ancestor describes the accepted generation, which need not be the present one.
func (v Verdict) ancestor(ref v1alpha1.TargetRef, problems []Problem) v1alpha1.AncestorStatus {
	if ref.Kind != v1alpha1.TargetService {
		ref.Group = "gateway.networking.k8s.io"
	}
	ancestor := v1alpha1.AncestorStatus{AncestorRef: ref, ControllerName: controllerName}
	for _, old := range v.Source.Status.Ancestors {
		if old.AncestorRef == ref {
			ancestor.Conditions = slices.Clone(old.Conditions)
		}
	}
	c := conditions{list: &ancestor.Conditions, generation: v.Accepted.Generation}
	c.setAccepted(firstRefusal(problems))
	c.setReady(gravest(problems), "The filter is attached.")
	return ancestor
}

func (v Verdict) readyMessage() string {
	message := fmt.Sprintf("Generation %d is attached to every target, and every proxy replica has confirmed it. "+
		"A connection from before the filter was first attached can pass one more request unprotected, until Envoy has drained it.", v.Source.Generation)
	if len(v.Bindings) > 0 && v.Bindings[0].Ref.Kind != v1alpha1.TargetService {
		message += " On Envoy Gateway requests run Inline: when a caller leaves early, the outcome is unknown."
	}
	return message
}

func modeOf(compiled *policy.Policy) string {
	first := compiled.Routes[0].Observe
	switch {
	case slices.ContainsFunc(compiled.Routes, func(route *policy.Route) bool { return route.Observe != first }):
		return "Mixed"
	case first:
		return string(v1alpha1.ModeObserve)
	default:
		return string(v1alpha1.ModeEnforce)
	}
}

func firstRefusal(problems []Problem) *Problem {
	if at := slices.IndexFunc(problems, func(problem Problem) bool { return problem.Reason.Refusal() }); at >= 0 {
		return &problems[at]
	}
	return nil
}

// gravest puts a problem that needs a person before one that may pass.
func gravest(problems []Problem) *Problem {
	if len(problems) == 0 {
		return nil
	}
	return &problems[max(0, slices.IndexFunc(problems, func(problem Problem) bool { return !problem.Reason.Passing() }))]
}

type conditions struct {
	list       *[]metav1.Condition
	generation int64
}

func (c conditions) set(kind string, status metav1.ConditionStatus, reason Reason, message string) {
	message = Shorten(message, longestMessage)
	meta.SetStatusCondition(c.list, metav1.Condition{Type: kind, Status: status, ObservedGeneration: c.generation, Reason: string(reason), Message: message})
}

func (c conditions) setAccepted(refusal *Problem) {
	if refusal != nil {
		c.set(v1alpha1.ConditionAccepted, metav1.ConditionFalse, refusal.Reason, refusal.Message)
		return
	}
	c.set(v1alpha1.ConditionAccepted, metav1.ConditionTrue, "Accepted", "Nothing in the spec is refused.")
}

func (c conditions) setReady(unready *Problem, message string) {
	if unready != nil {
		c.set(v1alpha1.ConditionReady, metav1.ConditionFalse, unready.Reason, unready.Message)
		return
	}
	c.set(v1alpha1.ConditionReady, metav1.ConditionTrue, "Attached", message)
}

func (c conditions) setStalled(unready *Problem) {
	if unready != nil && !unready.Reason.Passing() {
		c.set(v1alpha1.ConditionStalled, metav1.ConditionTrue, unready.Reason, unready.Message)
		return
	}
	c.set(v1alpha1.ConditionStalled, metav1.ConditionFalse, "NotStalled", "Nothing is known to need a person.")
}

// setWarning gives one message for each reason.
func (c conditions) setWarning(warnings []Problem) {
	if len(warnings) == 0 {
		meta.RemoveStatusCondition(c.list, v1alpha1.ConditionWarning)
		return
	}
	var messages []string
	for i, warning := range warnings {
		if !slices.ContainsFunc(warnings[:i], func(earlier Problem) bool { return earlier.Reason == warning.Reason }) {
			messages = append(messages, warning.Message)
		}
	}
	c.set(v1alpha1.ConditionWarning, metav1.ConditionTrue, warnings[0].Reason, strings.Join(messages, " "))
}
