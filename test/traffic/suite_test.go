package traffic

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTraffic(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Traffic")
}

var _ = Describe("On a standalone Envoy", func() { Specs(DataPlane{Plane: testbed.Standalone}) })
