package snapshot

// All that the proxy may do.
// +kubebuilder:rbac:namespace=hapax-system,groups="",resources=configmaps,verbs=list;watch
