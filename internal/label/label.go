// Package label names the marks by which the operator, the proxy and the uninstall hook recognise generated objects.
package label

// The labels of generated objects.
const (
	ManagedBy = "app.kubernetes.io/managed-by"
	Role      = "hapax.dev/role"
	// Namespace is that of the policies which the object serves. The object itself may stand in the operator's.
	Namespace = "hapax.dev/namespace"
)

// Operator is the value of ManagedBy.
const Operator = "hapax-operator"

// The values of Role.
const (
	// Attachment sends traffic to the proxy.
	Attachment = "attachment"
	// Support is what an attachment refers to. It comes first and goes last.
	Support  = "support"
	Snapshot = "snapshot"
	Secret   = "secret"
)

// The annotations of generated objects. Lists are separated by commas.
const (
	// Target is the ID of the target that the object belongs to.
	Target = "hapax.dev/target"
	// Policies names the policies that an attachment serves.
	Policies = "hapax.dev/policies"
	// Receipts says which of their generations it was made from.
	Receipts = "hapax.dev/receipts"
)

// For returns the labels of an object that serves the policies of a namespace.
func For(role, namespace string) map[string]string {
	return map[string]string{ManagedBy: Operator, Role: role, Namespace: namespace}
}
