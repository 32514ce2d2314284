package controllers

// What the operator may do anywhere.
// +kubebuilder:rbac:groups=hapax.dev,resources=idempotencypolicies,verbs=list;watch
// +kubebuilder:rbac:groups=hapax.dev,resources=idempotencypolicies/status,verbs=update
// +kubebuilder:rbac:groups="",resources=pods;services,verbs=list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=networking.istio.io,resources=envoyfilters,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=networking.istio.io,resources=sidecars,verbs=list;watch
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=gatewayclasses;gateways;grpcroutes;httproutes;listenersets,verbs=list;watch
// +kubebuilder:rbac:groups=gateway.envoyproxy.io,resources=envoyextensionpolicies,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=gateway.envoyproxy.io,resources=backendtrafficpolicies;envoyproxies,verbs=list;watch

// What it may do in its own namespace. The core events are those of leader election.
// +kubebuilder:rbac:namespace=hapax-system,groups="",resources=configmaps,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:namespace=hapax-system,groups="",resources=secrets,verbs=get;create
// +kubebuilder:rbac:namespace=hapax-system,groups="",resources=services,verbs=get;create;update;delete
// +kubebuilder:rbac:namespace=hapax-system,groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:namespace=hapax-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:namespace=hapax-system,groups=gateway.networking.k8s.io,resources=referencegrants,verbs=get;list;watch;create;update;delete
