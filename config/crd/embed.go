// Package crd holds the generated CustomResourceDefinition, so that policies can be checked without a cluster.
package crd

import _ "embed"

// IdempotencyPolicy is the definition, in YAML.
//
//go:embed bases/hapax.dev_idempotencypolicies.yaml
var IdempotencyPolicy string
