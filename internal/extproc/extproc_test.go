package extproc

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/record"
)

// The streams themselves are tested against real Envoy, in test/traffic.
func TestExtproc(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "ext_proc")
}

var _ = DescribeTable("a request's fate", func(details string, attempts int, want fate) {
	Expect(fateFrom(details, attempts)).To(Equal(want))
},
	EntryDescription("%q after %d attempts is %+v"),
	Entry(nil, "via_upstream", 1, fate{}),
	Entry(nil, "via_upstream", 2, fate{retried: true}),
	Entry(nil, "no_healthy_upstream", 1, fate{neverSent: true}),
	Entry(nil, "no_healthy_upstream", 2, fate{lost: record.Reset}),
	Entry(nil, "rbac_access_denied", 0, fate{neverSent: true}),
	Entry(nil, "upstream_reset_before_response_started{overflow}", 1, fate{neverSent: true}),
	Entry(nil, "upstream_reset_before_response_started{connection_timeout}", 1, fate{neverSent: true}),
	Entry(nil, "upstream_reset_before_response_started{remote_connection_failure|delayed_connect_error}", 1, fate{neverSent: true}),
	Entry(nil, "upstream_reset_before_response_started{remote_connection_failure}", 2, fate{lost: record.Reset}),
	Entry(nil, "upstream_reset_before_response_started{connection_termination}", 1, fate{lost: record.Reset}),
	Entry(nil, "upstream_reset_after_response_started{overflow}", 1, fate{lost: record.Reset}),
	Entry(nil, "overflow", 1, fate{lost: record.Reset}),
	Entry(nil, "response_timeout", 1, fate{lost: record.TimedOut}),
	Entry(nil, "a_wording_of_next_year", 1, fate{lost: record.Reset}),
	Entry(nil, "", 0, fate{lost: record.Reset}),
)

func encode(text string, codings ...string) []byte {
	body := []byte(text)
	for _, coding := range codings {
		var out bytes.Buffer
		var writer io.WriteCloser
		switch coding {
		case "gzip":
			writer = gzip.NewWriter(&out)
		case "deflate":
			writer = zlib.NewWriter(&out)
		case "br":
			writer = brotli.NewWriter(&out)
		case "zstd":
			writer, _ = zstd.NewWriter(&out)
		}
		Expect(writer.Write(body)).To(Equal(len(body)))
		Expect(writer.Close()).To(Succeed())
		body = out.Bytes()
	}
	return body
}

func frame(flag byte, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(message))), message...)
}

var _ = Describe("a replay's encoding", func() {
	replay := func(body []byte, codings, accepted string) *record.Answer {
		stored := &record.Answer{Body: body, Headers: header.List{{Name: "content-encoding", Value: codings}}}
		return acceptable(stored, &identity.Request{Headers: header.List{{Name: "accept-encoding", Value: accepted}}})
	}

	DescribeTable("is undone", func(codings, accepted string) {
		answer := replay(encode("hello", strings.Split(strings.ToLower(codings), ", ")...), codings, accepted)
		Expect(string(answer.Body)).To(Equal("hello"))
		Expect(answer.Headers).To(BeEmpty())
	},
		EntryDescription("if it is %q and the retry accepts %q"),
		Entry(nil, "GZIP", ""), Entry(nil, "deflate", "gzip"), Entry(nil, "br", "gzip, br;q=0"), Entry(nil, "zstd", "*;q=0"),
		Entry(nil, "gzip", "*, gzip; q=0.0"), Entry(nil, "br, gzip", "gzip"),
	)

	DescribeTable("is kept, with its label", func(body func() []byte, codings, accepted string) {
		answer := replay(body(), codings, accepted)
		Expect(bytes.Equal(answer.Body, body())).To(BeTrue())
		Expect(answer.Headers.Get("content-encoding")).To(Equal(codings))
	},
		Entry("if it is accepted", func() []byte { return encode("hello", "br") }, "br", "gzip, BR;q=0.5"),
		Entry("if any is", func() []byte { return encode("hello", "gzip") }, "gzip", "*"),
		Entry("if it is unknown", func() []byte { return []byte("hello") }, "lzma", ""),
		Entry("if the body is cut short", func() []byte { return encode("hello", "gzip")[:15] }, "gzip", ""),
		Entry("if the body would be too large", func() []byte { return encode(strings.Repeat("0", maxDecoded+1), "zstd") }, "zstd", ""),
	)

	It("is undone on each compressed gRPC message", func() {
		stored := &record.Answer{
			Headers: header.List{{Name: "grpc-encoding", Value: "gzip"}},
			Body:    slices.Concat(frame(1, encode("one", "gzip")), frame(0, []byte("two"))),
		}
		Expect(acceptable(stored, &identity.Request{GRPC: true})).To(Equal(&record.Answer{
			Headers: header.List{}, Body: slices.Concat(frame(0, []byte("one")), frame(0, []byte("two"))),
		}))
	})
})

func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(frame(0, []byte("one")), frame(1, nil), []byte{0, 255, 255, 255, 255, 1}))
	f.Fuzz(func(t *testing.T, body []byte) {
		var joined []byte
		for part, whole := range frames(body) {
			if joined = append(joined, part...); whole != (len(part) >= framePrefix && bytes.Equal(part, frame(part[0], part[framePrefix:]))) {
				t.Fatalf("%x is whole: %t", part, whole)
			}
		}
		if !bytes.Equal(joined, body) {
			t.Fatalf("the frames of %x make %x", body, joined)
		}
	})
}
