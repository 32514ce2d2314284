package redisstore_test

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
)

func TestRedisStore(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(redistest.Patience)
	RunSpecs(t, "redisstore")
}

var (
	ctx = context.Background()

	measure = flag.Bool("measure", false, "also measure what records cost Redis")
)

// instant is a lease, timeout or ttl that the spec is going to outwait.
const instant = time.Millisecond

// store adds steps that must succeed.
type store struct{ *redisstore.Store }

func open(opts redisstore.Options) store {
	GinkgoHelper()
	if opts.Timeout == 0 {
		opts.Timeout = redistest.Patience
	}
	s, err := redisstore.Open(opts)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.Close)
	return store{s}
}

func (s store) win(c *record.Claim) record.Verdict {
	GinkgoHelper()
	verdict, err := s.Claim(ctx, c)
	Expect(err).NotTo(HaveOccurred())
	Expect(verdict.Won).To(BeTrue(), "lost to %+v", verdict.Found)
	return verdict
}

func (s store) lose(c *record.Claim) *record.Record {
	GinkgoHelper()
	verdict, err := s.Claim(ctx, c)
	Expect(err).NotTo(HaveOccurred())
	Expect(verdict.Won).To(BeFalse())
	return verdict.Found
}

func (s store) run(c *record.Claim, ending record.Ending) {
	GinkgoHelper()
	s.win(c)
	Expect(s.Finish(ctx, c, ending)).To(Succeed())
}

// abandon wins a claim, and returns once its lease has lapsed.
func (s store) abandon(c *record.Claim) {
	GinkgoHelper()
	lease := c.Lease
	c.Lease = instant
	s.win(c)
	c.Lease = lease
	Eventually(func() record.Cause { return s.show(c).Record.Cause }).Should(Equal(record.OwnerDied))
}

func (s store) get(c *record.Claim) (*redisstore.Snapshot, error) {
	return s.Get(ctx, c.ID.Space, record.NameIn(c.ID.RedisKey()))
}

func (s store) show(c *record.Claim) *redisstore.Snapshot {
	GinkgoHelper()
	snap, err := s.get(c)
	Expect(err).NotTo(HaveOccurred())
	return snap
}

func (s store) try(c *record.Claim) error {
	_, err := s.Claim(ctx, c)
	return err
}

func (s store) events(c *record.Claim) func() ([]redisstore.Event, error) {
	return func() ([]redisstore.Event, error) { return s.Events(ctx, c.ID.Space, "") }
}

// newClaim is in a keyspace of its own.
func newClaim() *record.Claim {
	return retry(&record.Claim{
		ID:          record.ID{Space: record.Space{Namespace: "shop", Keyspace: rand.Text()}, Scope: []string{"alice"}, Key: "order-1"},
		Fingerprint: record.Fingerprint{Canonical: [32]byte{1}, Raw: [16]byte{1}},
		Request:     record.Request{Route: "deposit", Method: "POST", Path: "/deposits", RequestID: "request-1"},
		Lease:       10 * time.Minute, Timeout: time.Hour, TTL: 24 * time.Hour,
	})
}

// retry is the same request under a new owner.
func retry(c *record.Claim, edits ...func(*record.Claim)) *record.Claim {
	again := *c
	_, _ = rand.Read(again.Owner[:])
	for _, edit := range edits {
		edit(&again)
	}
	return &again
}

func ifFailed(c *record.Claim)  { c.RetryFailed = true }
func ifUnknown(c *record.Claim) { c.RetryUnknown = true }
func otherRequest(c *record.Claim) {
	c.Fingerprint = record.Fingerprint{Canonical: [32]byte{2}, Raw: [16]byte{2}}
}
func withKey(key string) func(*record.Claim) { return func(c *record.Claim) { c.ID.Key = key } }

var (
	completed = record.Ending{State: record.Completed, Answer: &record.Answer{
		Status: 201, Headers: header.List{{Name: "location", Value: "/deposits/1"}}, Body: []byte("paid \x00\xff in full"),
	}}
	failed  = record.Ending{State: record.Failed, Cause: record.FailedAnswer, Answer: &record.Answer{Status: 500, Body: []byte("oops")}}
	unknown = record.Ending{State: record.Failed, Cause: record.TimedOut}
)

// put replaces a file at once, as the kubelet does.
func put(path, content string) string {
	GinkgoHelper()
	Expect(os.WriteFile(path+".new", []byte(content), 0o600)).To(Succeed())
	Expect(os.Rename(path+".new", path)).To(Succeed())
	return path
}

func file(content string) string {
	GinkgoHelper()
	return put(filepath.Join(GinkgoT().TempDir(), "file"), content)
}
