package manifest_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/manifest"
)

const minimal = `apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: payments}
spec:
  scope: [{from: Shared}]
  routes: [{name: pay}]
`

const minimalJSON = `{
	"apiVersion": "hapax.dev\/v1alpha1", "kind":"IdempotencyPolicy", "metadata": {"name": "p\u0061yments"},
	"spec": {"scope": [{"from": "Shared"}], "routes": [{"name": "pay"}]}
}`

const service = "apiVersion: v1\nkind: Service\nmetadata: {name: payments}\n"

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

var _ = Describe("Load", func() {
	load := func(text string) ([]*v1alpha1.IdempotencyPolicy, error) {
		return manifest.Load("policy.yaml", []byte(text), manifest.Options{})
	}

	It("puts a policy with no namespace into default", func() {
		Expect(load(minimal)).To(ConsistOf(And(HaveField("Namespace", "default"), HaveField("Name", "payments"))))
	})

	DescribeTable("reads the same policy", func(text string) {
		want, err := load(minimal)
		Expect(err).NotTo(HaveOccurred())
		Expect(load(text)).To(Equal(want))
	},
		Entry("with CRLF", strings.ReplaceAll(minimal, "\n", "\r\n")),
		Entry("with a BOM", "\uFEFF"+minimal),
		Entry("in UTF-16, as PowerShell redirects it", inUTF16(minimal)),
		Entry("with comments", "# Payments\n"+strings.ReplaceAll(minimal, "\n", " # why\n")),
		Entry("among empty documents", "---\n# nothing\n---\n"+minimal+"---\n"),
		Entry("among other kinds", service+"---\n"+minimal+"...\n---\n"+service),
		Entry("in JSON", minimalJSON),
		Entry("in JSON with a BOM and CRLF", "\uFEFF"+strings.ReplaceAll(minimalJSON, "\n", "\r\n")),
		Entry("in a List", `{"apiVersion": "v1", "kind": "List", "items": [`+minimalJSON+`]}`),
	)

	It("keeps an empty list apart from a missing one", func() {
		policies, err := load(minimal + "  releaseOn: []\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(policies[0].Spec.ReleaseOn).To(And(Not(BeNil()), BeEmpty()))
		Expect(policies[0].Spec.FailOn).To(BeNil())
	})

	DescribeTable("refuses a file", func(text, want string) {
		Expect(load(text)).Error().To(MatchError(ContainSubstring(want)))
	},
		Entry("that is empty", "", "policy.yaml: no policy here"),
		Entry("of other kinds only", service, "policy.yaml: no policy here"),
		Entry("of prose", "hello\n", "policy.yaml:1: not a Kubernetes object"),
		Entry("that a stray --- cuts in two", minimal+"---\n  ttl: 1h\n", "policy.yaml:8: this document has no apiVersion and kind"),
		Entry("with two policies and no --- between them", minimal+minimal, "policy.yaml:7: not valid YAML or JSON (mapping key"),
		Entry("with one name twice", minimal+"---\n"+minimal, `policy.yaml:10: metadata.name: "payments" is not valid: an earlier policy`),
		Entry("with a tab", minimal+"\tttl: 1h\n", "policy.yaml:7: not valid YAML"),
		Entry("with a no-break space", strings.Replace(minimal, "kind: ", "kind:\u00a0", 1), "no-break spaces"),
		Entry("in a Markdown fence", "```yaml\n"+minimal+"```\n", "remove the lines that start with ```"),
		Entry("in Latin-1", minimal+"# caf\xe9 au lait\n", "policy.yaml: not valid YAML or JSON (invalid trailing UTF-8 octet): save the file as UTF-8"),
		Entry("with a mistake in a later document", service+"---\n"+minimal+"  ttl: 1d\n", "policy.yaml:11: spec.ttl"),
		Entry("with a mistake in a List", "kind: List\napiVersion: v1\nitems:\n- "+strings.ReplaceAll(minimal, "\n", "\n  ")+"  ttl: 1d\n", "policy.yaml:10: spec.ttl"),
		Entry("with an escape sequence, harmlessly", minimal+`  "\e[2J": 1`, "policy.yaml:4: spec.\uFFFD[2J: unknown field"),
	)

	It("reports every mistake, in the file's order", func() {
		Expect(check(minimal+"  ttl: 1d\n  colour: red\n  mode: on\n", manifest.Options{}).Mistakes).To(HaveExactElements(
			HaveField("Field", "spec.ttl"), HaveField("Field", "spec.colour"), HaveField("Field", "spec.mode")))
	})
})

var _ = DescribeTable("Check's notes", func(from, to string, want ...string) {
	text := strings.Replace(minimal+"  targetRefs: [{kind: Service, name: a}]\n", from, to, 1)
	report := check(text, manifest.Options{})
	Expect(report.Mistakes).To(BeEmpty())
	Expect(report.Notes).To(HaveLen(len(want)))
	for i, note := range lines(report.Notes) {
		Expect(note).To(ContainSubstring(want[i]))
	}
},
	Entry("are none for a plain policy", "", ""),
	Entry("name missing targets", "targetRefs", "# targetRefs", "spec.targetRefs: not set"),
	Entry("name a scope that a token's refresh changes", "Shared", "Header, name: authorization", "refreshed token"),
	Entry("name a hidden route", "{name: pay}", "{name: all}, {name: pay, path: {value: /pay}}", "pay is never reached"),
	Entry("name a route that a wildcard hides", "{name: pay}", "{name: all, hostnames: ['*.a.test']}, {name: pay, hostnames: [x.a.test]}", "pay is never reached"),
	Entry("name a key that Envoy makes up", "{name: pay}", "{name: pay, key: {name: x-request-id}}", "spec.routes[0].key.name: Envoy makes up"),
	Entry("name a hashed header that no retry keeps", "routes:", "hashing: {headers: [X-Account, Date]}\n  routes:", "spec.hashing.headers[1]: Date changes"),
	Entry("name a success that frees its key", "routes:", "releaseOn: [4xx, 2xx]\n  routes:", "spec.releaseOn[1]: a success"),
	Entry("spare a route with one host of its own", "{name: pay}", "{name: all, hostnames: ['*.a.test']}, {name: pay, hostnames: [x.a.test, a.test]}"),
	Entry("spare a route with a method of its own", "{name: pay}", "{name: all}, {name: pay, methods: [POST, PUT]}"),
	Entry("spare a route with hosts of its own", "{name: pay}", "{name: all, hostnames: [a.test]}, {name: pay}"),
)

func FuzzCheck(f *testing.F) {
	f.Add([]byte(minimal + "  key: {from: JSON, name: $.id}\n  failOn: [\"5xx\"]\n  maxRequestSize: 1Ki\n"))
	f.Add([]byte(`{"kind": "List", "items": [` + minimalJSON + `, 1]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		report := manifest.Check("policy.yaml", data, manifest.Options{})
		if len(report.Policies)+len(report.Mistakes) == 0 {
			t.Fatal("neither a policy nor a mistake")
		}
	})
}
