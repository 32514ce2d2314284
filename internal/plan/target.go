package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/snapshot"
	"hapax.dev/hapax/internal/wire"
)

// Target is one place to attach the filter: either a Workload or a Route.
type Target struct {
	snapshot.Target

	Namespace string
	// Name is that of the object which attaches the filter.
	Name     string
	Token    string
	Workload *Workload
	Route    *Route
	// Held is true where attaching would do harm. A filter that is attached already stays, since taking it off would
	// let requests run twice.
	Held bool
}

// Workload is one port of the pods that a selector selects.
type Workload struct {
	Selector labels.Set
	Port     int32
	pods     sets.Set[string]
}

// Route is an HTTPRoute or GRPCRoute, or one rule of it.
type Route struct {
	Kind v1alpha1.TargetKind
	Name string
	Rule string

	parents []parentName
}

// WorkloadTarget makes the target of a workload. Services with the same selector get the same one.
func (i *Install) WorkloadTarget(namespace string, workload *Workload) *Target {
	name := fmt.Sprintf("hapax-%s-%d-%s", hint(workloadName(workload.Selector)), workload.Port, shortDigest(workload.Selector.String()))
	id := namespace + "/" + name + "-" + i.Edition
	return newTarget(id, i.Token(id), Target{Namespace: namespace, Name: name, Workload: workload})
}

func (i *Install) routeTarget(namespace string, route *Route) *Target {
	name := fmt.Sprintf("hapax-%s-%s-%s", strings.ToLower(string(route.Kind)), hint(route.Name), shortDigest(route.Name+"/"+route.Rule))
	token := i.Token(namespace + "/" + name)
	return newTarget(wire.GatewayTarget(token), token, Target{Namespace: namespace, Name: name, Route: route})
}

func newTarget(id, token string, target Target) *Target {
	target.ID, target.Token, target.TokenDigest = id, token, sha256.Sum256([]byte(token))
	return &target
}

// contains reports whether every request that reaches other also reaches t.
func (t *Target) contains(other *Target) bool {
	switch {
	case t.Workload != nil && other.Workload != nil:
		return t.Workload.Port == other.Workload.Port && selects(t.Workload.Selector, other.Workload.Selector)
	case t.Route != nil && other.Route != nil:
		return t.Route.Kind == other.Route.Kind && t.Route.Name == other.Route.Name && (t.Route.Rule == "" || t.Route.Rule == other.Route.Rule)
	default:
		return false
	}
}

// sharesPods reports whether a request can pass the filters of both targets.
func (t *Target) sharesPods(other *Target) bool {
	if t.Workload == nil || other.Workload == nil || t.Workload.Port != other.Workload.Port || t.ID == other.ID {
		return false
	}
	for pod := range t.Workload.pods {
		if other.Workload.pods.Has(pod) {
			return true
		}
	}
	return t.contains(other) || other.contains(t)
}

func selects(selector, set map[string]string) bool {
	for key, value := range selector {
		if actual, found := set[key]; !found || actual != value {
			return false
		}
	}
	return true
}

func workloadName(selector labels.Set) string {
	for _, key := range append([]string{"app.kubernetes.io/name", "app"}, sets.List(sets.KeySet(selector))...) {
		if selector[key] != "" {
			return selector[key]
		}
	}
	return "pods"
}

// hint makes text fit into an object's name. It is there for people; the digest beside it keeps names apart.
func hint(text string) string {
	const longest = 24
	text = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(text))
	return strings.TrimRight(text[:min(len(text), longest)], "-")
}

func shortDigest(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:5])
}
