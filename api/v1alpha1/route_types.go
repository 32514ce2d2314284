package v1alpha1

// Route selects requests. A setting given here replaces the policy's setting whole.
//
// +kubebuilder:validation:XValidation:rule="!has(self.grpc) || !(has(self.methods) || has(self.path))",message="grpc stands instead of methods and path: remove those, or remove grpc",fieldPath=".grpc"
type Route struct {
	// Name is the operation's name in records, metrics and logs. It is unique within the policy.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// Methods are the HTTP methods to protect. Default: POST and PATCH.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	Methods []Method `json:"methods,omitzero"`

	// Path selects by path, in any spelling: letter case, percent-encoding, dot segments, doubled or trailing slashes
	// and ;parameters make no difference. Default: every path.
	// +optional
	Path *PathMatch `json:"path,omitempty"`

	// Hostnames select by the Host header, without its port. "*.example.com" stands for every name below example.com.
	// Default: every host.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^(\*\.)?[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$`
	Hostnames []string `json:"hostnames,omitempty"`

	// GRPC selects unary gRPC calls, instead of methods and path.
	// +optional
	GRPC *GRPCMatch `json:"grpc,omitempty"`

	Settings `json:",inline"`
}

// Method is an HTTP method.
// +kubebuilder:validation:Enum=POST;PUT;PATCH;DELETE;GET
type Method string

// PathType is how a path is compared.
// +kubebuilder:validation:Enum=Exact;PathPrefix;Template
type PathType string

// The ways to compare a path.
const (
	PathExact    PathType = "Exact"
	PathPrefix   PathType = "PathPrefix"
	PathTemplate PathType = "Template"
)

// PathMatch selects requests by path.
//
// +kubebuilder:validation:XValidation:rule="self.type == 'Template' || !(self.value.contains('{') || self.value.contains('}'))",message="only a Template has {parameters}: set type: Template",fieldPath=".value"
// +kubebuilder:validation:XValidation:rule="self.type != 'Template' || self.value.matches('^(/([^/{}]*|[{][-A-Za-z0-9_]+[}]))+$')",message="a parameter must be a whole segment, as in /wallets/{id}/deposits",fieldPath=".value"
// +kubebuilder:validation:XValidation:rule="!self.value.contains('*')",message="* is not a wildcard here: use type PathPrefix, or a Template such as /wallets/{id}",fieldPath=".value"
// +kubebuilder:validation:XValidation:rule="!self.value.contains('/:')",message="a parameter is written {id}, with type: Template; a real colon there is written %3A",fieldPath=".value"
type PathMatch struct {
	// Type is Exact, PathPrefix (whole segments: /pay covers /pay/1 but not /payments) or Template (each {parameter}
	// stands for one segment).
	// +optional
	// +kubebuilder:default=PathPrefix
	Type PathType `json:"type,omitempty"`

	// Value is the path. It starts with a slash and has no query. Percent-encode what is not ASCII.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^/([-A-Za-z0-9/._~!$&'()*+,=:@{}]|%[0-9A-Fa-f]{2})*$`
	Value string `json:"value"`
}

// GRPCMatch selects unary gRPC calls.
type GRPCMatch struct {
	// Service is the full name of the service, such as pay.Payments.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$`
	Service string `json:"service"`

	// Method is the name of one method, such as Create. Default: every method of the service.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Method string `json:"method,omitempty"`
}
