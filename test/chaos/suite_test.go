// Package chaos_test holds the promise up against faults: in the proxies, in Redis and between them.
package chaos_test

import (
	"flag"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
)

var (
	long = flag.Bool("long", false, "run the trials at full length, and those that only fit a full run")
	soak = flag.Duration("soak", 0, "how long to look for leaks")
	seed = flag.Uint64("seed", 1, "picks the faults and what the clients ask for, though not how they interleave")
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestChaos(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Chaos")
}

// sized picks a figure by the length of the run.
func sized[T any](short, full T) T {
	if *long {
		return full
	}
	return short
}
