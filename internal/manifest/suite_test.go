package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifest")
}

// policyCase is one file of testdata. Its "# error:" lines are the mistakes that it must give.
//
// The API server admits the files in valid, and those in unusable, which only the operator can refuse. It refuses the
// files in invalid. A file in edits holds a policy and then its edit.
type policyCase struct {
	text   string
	errors []string
}

func casesIn(pattern string) []TableEntry {
	GinkgoHelper()
	files, err := filepath.Glob(pattern)
	Expect(err).NotTo(HaveOccurred())
	Expect(files).NotTo(BeEmpty())

	var entries []TableEntry
	for _, file := range files {
		data, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		c := policyCase{text: string(data)}
		for line := range strings.Lines(c.text) {
			if want, ok := strings.CutPrefix(line, "# error: "); ok {
				c.errors = append(c.errors, "policy.yaml:"+strings.TrimSpace(want))
			}
		}
		entries = append(entries, Entry(file, c))
	}
	return entries
}

func check(text string, opts manifest.Options) manifest.Report {
	return manifest.Check("policy.yaml", []byte(text), opts)
}

func lines(findings manifest.Findings) (all []string) {
	for _, finding := range findings {
		all = append(all, finding.String())
	}
	return all
}
