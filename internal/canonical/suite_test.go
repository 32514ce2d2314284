package canonical_test

import (
	"flag"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/canonical"
)

func TestCanonical(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Canonical")
}

// Properties follow Ginkgo's seed, which each run prints, unless -rapid.seed is given.
var _ = BeforeSuite(func() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Expect(seed.Set(strconv.FormatInt(GinkgoRandomSeed(), 10))).To(Succeed())
	}
	Expect(flag.Set("rapid.nofailfile", "true")).To(Succeed())
})

type digest = [32]byte

func sumOf(value interface{ AddTo(*canonical.Hash) }) digest {
	h := canonical.NewHash()
	value.AddTo(h)
	return h.Sum()
}

func sumJSON(text string) (digest, error) {
	document, err := canonical.Parse([]byte(text))
	if err != nil {
		return digest{}, err
	}
	defer document.Release()
	return sumOf(document.Whole()), nil
}

func mustSum(text string) digest {
	GinkgoHelper()
	sum, err := sumJSON(text)
	Expect(err).NotTo(HaveOccurred(), text)
	return sum
}
