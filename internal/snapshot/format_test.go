package snapshot_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hapax.dev/hapax/internal/snapshot"
)

// During an upgrade, old and new proxies and operators read each other's snapshots. So this file never changes.
//
//go:embed testdata/v1.json
var version1 string

const dataKey = "snapshot.json.gz"

func TestSnapshot(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Snapshot")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func stored(text string) *corev1.ConfigMap {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(io.WriteString(writer, text))
	Expect(writer.Close()).To(Succeed())
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "hapax-snapshot-shop"}, BinaryData: map[string][]byte{dataKey: packed.Bytes()}}
}

var _ = Describe("Format 1", func() {
	It("is read", func() {
		read := must(snapshot.Decode(stored(version1)))
		Expect(read.Accepted).To(ConsistOf(And(HaveField("Name", "wallet"), HaveField("Generation", int64(3)))))
		Expect(read.Ports).To(Equal(map[string][]int32{"wallet/web": {8080}}))
		Expect(read.Targets).To(HaveExactElements(
			And(HaveField("TokenDigest", sha256.Sum256([]byte("wallet-token"))), HaveField("LongestRun", 90*time.Second), HaveField("Expires", BeZero())),
			And(HaveField("ID", "gateway/bank"), HaveField("Expires", time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))),
		))

		router := read.Targets[0].Router()
		Expect(router.Match("POST", "shop.example", "/refunds")).To(BeNil())
		deposit := router.Match("POST", "shop.example", "/wallets/7/deposits")
		Expect(deposit.Policy.String()).To(Equal("shop/wallet"))
		Expect(deposit.Timeout).To(Equal(90 * time.Second))
		Expect(deposit.ReleaseOn).To(BeEmpty())
	})

	It("is written", func() {
		written := must(snapshot.Encode(must(snapshot.Decode(stored(version1))), "hapax-system"))
		Expect(written.Name).To(Equal("hapax-snapshot-shop"))
		Expect(written.Labels).To(HaveKeyWithValue("hapax.dev/role", "snapshot"))
		Expect(io.ReadAll(must(gzip.NewReader(bytes.NewReader(written.BinaryData[dataKey]))))).To(MatchJSON(version1))
	})

	It("gives the receipts that other releases expect", func() {
		Expect(must(snapshot.Decode(stored(version1))).Targets[0].Receipts()).To(ConsistOf("02db2d16a27e62c5"))
	})

	DescribeTable("is refused whole", func(old, damaged, words string) {
		Expect(snapshot.Decode(stored(strings.Replace(version1, old, damaged, 1)))).Error().To(MatchError(ContainSubstring(words)))
	},
		Entry("from a newer format", `"version": 1`, `"version": 2, "more": true`, "format 2 is newer"),
		Entry("without a version", `"version": 1,`, "", "version is missing"),
		Entry("with a setting from a later release", `"timeout"`, `"deadline"`, `unknown field "deadline"`),
		Entry("with a policy that does not compile", `"90s"`, `"soon"`, `policy "wallet"`),
		Entry("with a member that is not there", `"policy": 1`, `"policy": 2`, "policy 2 is missing"),
		Entry("with a wrong token digest", `"tokenDigest": "`, `"tokenDigest": "AAAA`, "no token digest"),
		Entry("under another namespace's name", `"shop"`, `"bank"`, "a copy of"),
	)

	It("is refused when it is cut short", func() {
		cut := stored(version1)
		cut.BinaryData[dataKey] = cut.BinaryData[dataKey][:len(cut.BinaryData[dataKey])-4]
		Expect(snapshot.Decode(cut)).Error().To(MatchError(io.ErrUnexpectedEOF))
	})
})
