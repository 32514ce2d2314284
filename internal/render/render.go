// Package render makes the Istio and Envoy Gateway objects that attach a target. It reads and writes nothing.
package render

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
)

// Objects are those of one target.
type Objects struct {
	// Support must exist before the Attachment, and until Envoy has drained after it.
	Support []*unstructured.Unstructured
	// Attachment sends traffic to the proxy.
	Attachment *unstructured.Unstructured
}

// Target renders the objects of a target.
func Target(install *plan.Install, target *plan.Target) (Objects, error) {
	if target.Route != nil {
		return gatewayObjects(install, target)
	}
	return istioObjects(install, target)
}

// Plan lists the objects of all a plan's targets, in an order in which they can be applied.
func Plan(install *plan.Install, planned *plan.Plan) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for _, target := range planned.Targets {
		objects, err := Target(install, target)
		if err != nil {
			return nil, err
		}
		all = append(append(all, objects.Support...), objects.Attachment)
	}
	return all, nil
}

func supportMeta(target *plan.Target, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   namespace,
		Name:        name,
		Labels:      label.For(label.Support, target.Namespace),
		Annotations: map[string]string{label.Target: target.ID},
	}
}

func attachmentMeta(target *plan.Target) metav1.ObjectMeta {
	var policies []string
	for _, member := range target.Members {
		policies = append(policies, member.Policy.Name)
	}
	return metav1.ObjectMeta{
		Namespace: target.Namespace,
		Name:      target.Name,
		Labels:    label.For(label.Attachment, target.Namespace),
		Annotations: map[string]string{
			label.Target:   target.ID,
			label.Policies: strings.Join(policies, ","),
			label.Receipts: strings.Join(target.Receipts(), ","),
		},
	}
}

// newObject goes by way of JSON, so that the result compares equal to what the API server returns.
func newObject[Spec any](kind schema.GroupVersionKind, meta metav1.ObjectMeta, spec Spec) (*unstructured.Unstructured, error) {
	text, err := json.Marshal(struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   metav1.ObjectMeta `json:"metadata"`
		Spec       Spec              `json:"spec"`
	}{kind.GroupVersion().String(), kind.Kind, meta, spec})
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(text)
}
