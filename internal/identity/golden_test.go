package identity_test

import (
	_ "embed"
	"encoding/hex"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Records in Redis hold these digests, so the file may gain entries but none may change.
//
//go:embed testdata/fingerprints.json
var goldenFingerprints []byte

var _ = It("keeps the stored format of fingerprints", func() {
	var cases []struct {
		Name, Target, Body string
		Headers            []string
		GRPC               bool
		Hashing            hashing
		Canonical, Raw     string
	}
	Expect(json.Unmarshal(goldenFingerprints, &cases)).To(Succeed())
	Expect(cases).NotTo(BeEmpty())
	for _, c := range cases {
		request := post(c.Body, c.Headers...)
		request.Target, request.GRPC = c.Target, c.GRPC
		got := fingerprint(c.Hashing, request)
		Expect(hex.EncodeToString(got.Canonical[:])).To(Equal(c.Canonical), c.Name)
		Expect(hex.EncodeToString(got.Raw[:])).To(Equal(c.Raw), c.Name)
	}
})
