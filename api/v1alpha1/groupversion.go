// Package v1alpha1 holds the IdempotencyPolicy API.
//
// +kubebuilder:object:generate=true
// +groupName=hapax.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "hapax.dev", Version: "v1alpha1"}

// AddToScheme registers the types of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &IdempotencyPolicy{}, &IdempotencyPolicyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
