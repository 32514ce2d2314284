package record_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
)

func TestRecord(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "record")
}

const testKeys = "2026-01:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

var (
	wallet  = record.Space{Namespace: "shop", Keyspace: "wallet"}
	id      = record.ID{Space: wallet, Scope: []string{"alice"}, Key: "order-001"}
	created = time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)
	keys, _ = record.ParseKeyring(testKeys)

	paid = &record.Answer{
		Status:   201,
		Headers:  header.List{{Name: "link", Value: "</a>"}, {Name: "link", Value: "</b>"}},
		Body:     []byte("paid\x00\xff"),
		Trailers: header.List{{Name: "grpc-status", Value: "0"}},
	}
	long = &record.Answer{Status: 200, Body: bytes.Repeat([]byte(`{"amount":100},`), 200)}
)

func sample(state record.State, cause record.Cause, answer *record.Answer) *record.Record {
	rec := &record.Record{
		State: state, Cause: cause, Answer: answer, Owner: record.Owner([]byte("owner-of-key")), Attempts: 258,
		Key: id.Key, ScopeDigest: wallet.ScopeDigest(id.Scope),
		Request:     record.Request{Route: "deposit", Method: "POST", Path: "/deposits", RequestID: "0f8fad5b-d9cb-469f-a165-70867728950e"},
		Fingerprint: record.Fingerprint{Canonical: [32]byte{0: 1, 31: 2}, Raw: [16]byte{0: 3, 15: 4}},
		Created:     created, Completed: created.Add(time.Second), Deadline: created.Add(time.Minute), Expires: created.Add(24 * time.Hour),
	}
	if state == record.Processing {
		rec.LeaseEnd, rec.Completed = rec.Completed, time.Time{}
	}
	return rec
}

func frameOf(stage record.Stage, rec *record.Record, keys *record.Keyring) record.Frame {
	return record.Frame{
		Stage: stage, Owner: rec.Owner, Attempts: rec.Attempts, Content: rec.Content(id.RedisKey(), keys),
		Created: rec.Created, End: created.Add(time.Second), Deadline: rec.Deadline, Expires: rec.Expires,
	}
}

// golden has no flag to write the files again: what they hold is in people's databases.
func golden(name string) []byte {
	text, err := os.ReadFile(filepath.Join("testdata", "v1", name+".hex"))
	if err != nil {
		panic(err)
	}
	value, err := hex.DecodeString(strings.Join(strings.Fields(string(text)), ""))
	if err != nil {
		panic(err)
	}
	return value
}

func read(value []byte) (*record.Record, error) {
	entry, err := record.ParseEntry(value)
	if err != nil || len(entry.Frames) == 0 {
		return nil, err
	}
	return entry.Frames[0].Record(id.RedisKey(), keys, created)
}

var _ = Describe("Version 1", func() {
	DescribeTable("is written and read as it always was", func(name string, stage record.Stage, rec *record.Record) {
		Expect(record.Entry{Frames: []record.Frame{frameOf(stage, rec, nil)}}.Bytes()).To(Equal(golden(name)))
		Expect(read(golden(name))).To(Equal(rec))
	},
		EntryDescription("%[1]s"),
		Entry(nil, "processing", record.StageRunning, sample(record.Processing, "", nil)),
		Entry(nil, "completed", record.StageCompleted, sample(record.Completed, "", paid)),
		Entry(nil, "erased", record.StageCompleted, sample(record.Completed, "", &record.Answer{Status: 201, Omitted: record.Erased})),
		Entry(nil, "failed", record.StageFailed, sample(record.Failed, record.FailedAnswer, &record.Answer{Status: 500})),
		Entry(nil, "unknown", record.StageUnknown, sample(record.Failed, record.TimedOut, nil)),
	)

	// A nonce is random, and a compressor may improve.
	DescribeTable("is read as it always was, where its bytes vary", func(name string, answer *record.Answer, keys *record.Keyring) {
		rec := sample(record.Completed, "", answer)
		written := record.Entry{Frames: []record.Frame{frameOf(record.StageCompleted, rec, keys)}}.Bytes()
		Expect(len(written)).To(BeNumerically("<", 300))
		Expect(read(written)).To(Equal(rec))
		Expect(read(golden(name))).To(Equal(rec))
	},
		Entry("compressed", "compressed", long, nil),
		Entry("encrypted", "encrypted", paid, keys),
	)

	It("holds spent tokens, and the record that a re-claim replaced", func() {
		entry := record.Entry{
			Spent: []record.Spent{{Owner: record.Owner([]byte("spent-owner!")), Until: created}},
			Frames: []record.Frame{
				frameOf(record.StageLapsed, sample(record.Processing, "", nil), nil),
				frameOf(record.StageFailed, sample(record.Failed, record.FailedAnswer, paid), nil),
			},
		}
		Expect(entry.Bytes()).To(Equal(golden("stacked")))
		Expect(record.ParseEntry(golden("stacked"))).To(Equal(entry))
		Expect(read(golden("stacked"))).To(Equal(sample(record.Failed, record.OwnerDied, nil)))
	})

	DescribeTable("keeps the spelling of a key that is nearly a plain UUID", func(key string) {
		rec := sample(record.Processing, "", nil)
		rec.Key = key
		Expect(read(record.Entry{Frames: []record.Frame{frameOf(record.StageRunning, rec, nil)}}.Bytes())).To(Equal(rec))
	},
		Entry(nil, "0F8FAD5B-D9CB-469F-A165-70867728950E"),
		Entry(nil, "0f8fad5bd9cb469fa16570867728950e"),
		Entry(nil, "{0f8fad5b-d9cb-469f-a165-70867728950e}"),
	)

	It("has the Redis keys that it always had", func() {
		Expect(id.RedisKey()).To(Equal("hapax:v1:shop:wallet:EIgqwXDROqkuSnpfhqA9ezyHXLyGwzJq"))
		Expect(record.ID{Space: record.Space{Namespace: "shop", Keyspace: "wallet", Observed: true}, Key: "order-001"}.RedisKey()).
			To(Equal("hapax:observed:v1:shop:wallet:5adXhEuOCSbdV4-vwGZ1fETCUJ1uG96a"))
		Expect(fmt.Sprintf("%x", wallet.ScopeDigest(id.Scope))).To(Equal("f38d1401e6f9dfd8635f026ed82a43d7"))
		Expect(wallet.EventsKey()).To(Equal("hapax:failed_events:shop:wallet"))
	})

	It("gives no two ways of cutting the same text one key", func() {
		seen := map[string]bool{}
		for _, parts := range [][]string{{"abc"}, {"", "abc"}, {"a", "bc"}, {"ab", "c"}, {"a", "b", "c"}, {"a\x01b", "c"}, {"ab", "", "c"}} {
			key := record.ID{Space: wallet, Scope: parts[:len(parts)-1], Key: parts[len(parts)-1]}.RedisKey()
			Expect(seen).NotTo(HaveKey(key))
			seen[key] = true
		}
	})

	DescribeTable("notices any cut, and any changed byte of content", func(name string) {
		const contentAt = 4 + 43
		value := golden(name)
		for at := range value {
			Expect(read(value[:at])).Error().To(MatchError(record.ErrUnreadable))
			if changed := slices.Clone(value); at >= contentAt {
				changed[at]++
				Expect(read(changed)).Error().To(MatchError(record.ErrUnreadable))
			}
		}
	}, Entry(nil, "completed"), Entry(nil, "compressed"), Entry(nil, "encrypted"))
})

var _ = DescribeTable("A file of encryption keys", func(text, problem string) {
	_, err := record.ParseKeyring(text)
	if problem == "" {
		Expect(err).NotTo(HaveOccurred())
	} else {
		Expect(err).To(MatchError(And(ContainSubstring(problem), Not(ContainSubstring("AAEC")))))
	}
},
	Entry("may have comments, blank lines and CRLF", "# January\r\n\r\n"+testKeys+"\r\n", ""),
	Entry("needs a key", "# none\n", "no key"),
	Entry("needs ids", "\n"+strings.TrimPrefix(testKeys, "2026-01:"), "line 2: write ID:KEY"),
	Entry("needs 32 bytes", "short:AAECAwQF", "32 bytes"),
	Entry("needs ids that differ", testKeys+"\n"+testKeys, "used twice"),
)
