package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

// BenchmarkMatch searches 1,000 routes. The worst path is as long as Envoy admits, and has every reading.
func BenchmarkMatch(b *testing.B) {
	source := &v1alpha1.IdempotencyPolicy{}
	for i := range 1000 {
		path := &v1alpha1.PathMatch{Type: v1alpha1.PathTemplate, Value: fmt.Sprintf("/v1/kind-%d/{id}/refunds", i)}
		source.Spec.Routes = append(source.Spec.Routes, v1alpha1.Route{Path: path})
	}
	compiled, err := policy.Compile(source)
	if err != nil {
		b.Fatal(err)
	}
	router := policy.NewRouter(compiled)
	for _, c := range []struct{ name, target string }{
		{"plain", "/v1/kind-999/7/refunds?a=1"},
		{"escaped", "/v1/kind-999/a%40b/refunds"},
		{"worst", strings.Repeat(`/%41;\.`, 60<<10/7)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				router.Match("POST", "shop.test", c.target)
			}
		})
	}
}
