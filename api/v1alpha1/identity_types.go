package v1alpha1

// KeyFrom is where the idempotency key is read.
// +kubebuilder:validation:Enum=Header;JSON;Form
type KeyFrom string

// The sources of a key.
const (
	KeyFromHeader KeyFrom = "Header"
	KeyFromJSON   KeyFrom = "JSON"
	KeyFromForm   KeyFrom = "Form"
)

// KeySource says where the idempotency key is. A key has 1 to 255 bytes.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) || self.from == 'Header'",message="add the JSONPath or the form field that holds the key",fieldPath=".name",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.name) || self.from != 'JSON' || self.name.startsWith('$')",message="a JSONPath starts with $, as in $.idempotencyKey",fieldPath=".name"
// +kubebuilder:validation:XValidation:rule="!has(self.name) || self.from != 'Header' || self.name.matches('^[-A-Za-z0-9_.]+$')",message="not a header name: use letters, digits and hyphens, or set from: JSON or Form",fieldPath=".name"
type KeySource struct {
	// From is Header (for gRPC, metadata), JSON (the body) or Form (a url-encoded or multipart field).
	// +optional
	// +kubebuilder:default=Header
	From KeyFrom `json:"from,omitempty"`

	// Name is the header, the JSONPath or the form field. Default for a header: Idempotency-Key.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name,omitempty"`
}

// BodyHashing is how the body enters the fingerprint.
// +kubebuilder:validation:Enum=Auto;Raw;None
type BodyHashing string

// The ways to hash a body.
const (
	BodyAuto BodyHashing = "Auto"
	BodyRaw  BodyHashing = "Raw"
	BodyNone BodyHashing = "None"
)

// Hashing says what enters a request's fingerprint beside its method and path.
//
// +kubebuilder:validation:XValidation:rule="self.body == 'Auto' || ((!has(self.include) || size(self.include) == 0) && (!has(self.exclude) || size(self.exclude) == 0))",message="include and exclude need body: Auto"
type Hashing struct {
	// Body is Auto (JSON, forms and multipart by their meaning, anything else by its bytes), Raw (always by its bytes)
	// or None (left out).
	// +optional
	// +kubebuilder:default=Auto
	Body BodyHashing `json:"body,omitempty"`

	// Include lists the JSONPaths (RFC 9535) to hash. If one of them finds nothing, the whole body is hashed.
	// Default: the whole body.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^\$`
	Include []string `json:"include,omitempty"`

	// Exclude lists the JSONPaths to leave out, such as a client's timestamp.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^\$`
	Exclude []string `json:"exclude,omitempty"`

	// Headers lists the request headers to hash, in any letter case. Default: none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[-A-Za-z0-9_.]+$`
	Headers []string `json:"headers,omitempty"`

	// IgnoreQuery lists the query parameters to leave out. Default: none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	IgnoreQuery []string `json:"ignoreQuery,omitempty"`
}
