// Package keys_test runs `hapax keys` and `hapax failures` as a person on call would.
package keys_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestKeys(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Keys")
}

var ctx = context.Background()

// The exit codes.
const (
	fine = iota
	finding
	wrongUse
)

// output is what a command printed.
type output struct{ Out, Err string }

func hapax(code int, env []string, args ...string) output {
	GinkgoHelper()
	session := testbed.Hapax(env, args...)
	Eventually(session).Should(gexec.Exit())
	printed := output{string(session.Out.Contents()), string(session.Err.Contents())}
	Expect(session.ExitCode()).To(Equal(code), "%q printed %+v", args, printed)
	return printed
}

func decode[T any](printed output) (value T) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(printed.Out), &value)).To(Succeed())
	return value
}

// shown is a part of what the commands print of a record or an event.
type shown struct {
	Record, Revision, Key, State, Cause, Route, Path, RequestID string
	Event, Reason                                               string
	Status                                                      int
	Created, Deadline                                           time.Time
}

// desk is a keyspace, with the commands to work on it and a store to fill it.
type desk struct {
	url   string
	space record.Space
	store *redisstore.Store
}

func newDesk(options redisstore.Options) *desk {
	GinkgoHelper()
	options.Timeout = redistest.Patience
	store, err := redisstore.Open(options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(store.Close)
	return &desk{options.URL, record.Space{Namespace: testbed.Namespace, Keyspace: strings.ToLower(rand.Text())}, store}
}

// args splits line into words, and adds the keyspace's flags and then more, as they are.
func (d *desk) args(line string, more ...string) []string {
	flags := []string{"--redis", d.url, "--redis-timeout", "30s", "-n", d.space.Namespace, "--keyspace", d.space.Keyspace}
	return slices.Concat(strings.Fields(line), flags, more)
}

func (d *desk) run(code int, line string, more ...string) output {
	GinkgoHelper()
	return hapax(code, nil, d.args(line, more...)...)
}

func (d *desk) keys(filters string) (keys []string) {
	GinkgoHelper()
	for _, item := range decode[[]shown](d.run(fine, "keys list -o json "+filters)) {
		keys = append(keys, item.Key)
	}
	return keys
}

// claim starts a run of alice's whose timeout is soon over.
func (d *desk) claim(key string, edits ...func(*record.Claim)) *record.Claim {
	GinkgoHelper()
	claim := &record.Claim{
		ID:      record.ID{Space: d.space, Scope: []string{"alice"}, Key: key},
		Request: record.Request{Route: "deposit", Method: "POST", Path: "/deposits", RequestID: "request-1"},
		Lease:   time.Hour, Timeout: time.Millisecond, TTL: time.Hour,
	}
	rand.Read(claim.Owner[:])
	for _, edit := range edits {
		edit(claim)
	}
	Expect(d.store.Claim(ctx, claim)).To(HaveField("Won", true))
	return claim
}

func (d *desk) ran(key string, ending record.Ending, edits ...func(*record.Claim)) *record.Claim {
	GinkgoHelper()
	claim := d.claim(key, edits...)
	Expect(d.store.Finish(ctx, claim, ending)).To(Succeed())
	return claim
}

func (d *desk) awaitEvents(count int) {
	GinkgoHelper()
	Eventually(d.store.Events).WithArguments(ctx, d.space, "").Should(HaveLen(count))
}

func byBob(c *record.Claim)       { c.ID.Scope = []string{"bob"} }
func aRefund(c *record.Claim)     { c.Request.Route = "refund" }
func dyingOwner(c *record.Claim)  { c.Lease = time.Millisecond }
func longTimeout(c *record.Claim) { c.Timeout = time.Hour }

var (
	paid = record.Ending{State: record.Completed, Answer: &record.Answer{
		Status: 201, Headers: header.List{{Name: "location", Value: "/deposits/1"}}, Body: []byte(`{"card":"4242"}`),
	}}
	declined = record.Ending{State: record.Failed, Cause: record.FailedAnswer, Answer: &record.Answer{Status: 500, Body: []byte("oops")}}
	timedOut = record.Ending{State: record.Failed, Cause: record.TimedOut}
)

func onRedis() *desk {
	GinkgoHelper()
	return newDesk(redisstore.Options{URL: redistest.Start(redistest.Redis).URL()})
}
