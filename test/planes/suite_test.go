// Package planes_test puts the objects that the operator generates into a real Envoy, as Istio and Envoy Gateway would.
package planes_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
	"hapax.dev/hapax/test/traffic"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestPlanes(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Data planes")
}

var _ = BeforeSuite(startAPIServer)

var _ = Describe("On an Istio sidecar", func() { traffic.Specs(traffic.DataPlane{Plane: planeOf(sidecar)}) })

var _ = Describe("On Envoy Gateway", func() { traffic.Specs(traffic.DataPlane{Plane: planeOf(gateway), Gateway: true}) })

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
