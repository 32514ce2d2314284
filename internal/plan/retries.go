package plan

import (
	"slices"
	"strings"

	"hapax.dev/hapax/internal/envoygateway"
)

// harmlessTriggers retry only a request that the service has not seen.
var harmlessTriggers = []string{"connect-failure", "refused-stream", "reset-before-request"}

// checkRetries warns of a gateway that may send a request twice under one claim. A sidecar can be told not to, by a
// header. Envoy Gateway lets no processor set that header.
func (g *Gateways) checkRetries(binding *Binding, route *GatewayRoute, scopes []scope) {
	const harm = "makes the gateway itself send a failed request again, which Hapax cannot prevent, so it may run twice."
	if slices.ContainsFunc(route.Spec.Rules, func(rule GatewayRule) bool {
		targeted := binding.Ref.SectionName == "" || rule.Name == binding.Ref.SectionName
		return targeted && rule.Retry != nil && !isZero(rule.Retry.Attempts)
	}) {
		binding.warn(GatewayRetries, "The retry of %s %s %s Remove it from the rules that the policy protects.", route.Kind, route.Name, harm)
	} else if culprit := g.retryingPolicy(scopes); culprit != nil {
		binding.warn(GatewayRetries, "BackendTrafficPolicy %s/%s %s For %s %s, set retry.numRetries to 0, or keep retry.retryOn.triggers to %s.",
			culprit.Namespace, culprit.Name, harm, route.Kind, route.Name, strings.Join(harmlessTriggers, ", "))
	}
}

// retryingPolicy looks above the route only if no policy of the route's own settles the matter.
func (g *Gateways) retryingPolicy(scopes []scope) *envoygateway.TrafficPolicy {
	for _, scope := range scopes {
		settled := false
		for i := range g.Traffic {
			traffic := &g.Traffic[i]
			if resends(traffic.Spec.Retry) && scope.targetedBy(traffic.Namespace, traffic.Spec.Targets) {
				return traffic
			}
			replaces := traffic.Spec.MergeType == "" || traffic.Spec.Retry != nil
			settled = settled || scope.parent == nil && replaces && scope.coveredBy(traffic.Namespace, traffic.Spec.Targets)
		}
		if settled {
			break
		}
	}
	return nil
}

func resends(retry *envoygateway.Retry) bool {
	if retry == nil || isZero(retry.NumRetries) {
		return false
	}
	triggers := retry.RetryOn.Triggers
	return len(triggers) == 0 || slices.ContainsFunc(triggers, func(trigger string) bool { return !slices.Contains(harmlessTriggers, trigger) })
}

func isZero[T int | int32](count *T) bool { return count != nil && *count == 0 }
