package keys_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|[-\w]{32,}|\b[0-9a-f]{12}\b`)

// masked hides times, names and digests, and the padding that depends on them.
func masked(text string) string {
	return "\n" + regexp.MustCompile(` +`).ReplaceAllString(varying.ReplaceAllString(text, "*"), " ")
}

var _ = Describe("Reading", func() {
	var d *desk
	var server *redistest.Server
	BeforeEach(func() {
		server = redistest.Start(redistest.Redis)
		d = newDesk(redisstore.Options{URL: server.URL()})
	})

	It("shows a record, and its answer only on request", func() {
		d.ran("order-1", paid)
		const summary = `
Key: order-1
State: COMPLETED
Outcome: 201
Route: deposit
Request: POST /deposits
Request id: request-1
Attempts: 1
Created: *
Ended: *
Deadline: *
Expires: *
Scope digest: *
Fingerprint: *
Record: *
Revision: *
`
		Expect(masked(d.run(fine, "keys get order-1 --scope alice").Out)).To(Equal(summary))
		Expect(masked(d.run(fine, "keys get order-1 --scope alice --show-body").Out)).To(Equal(summary + "\nlocation: /deposits/1\n\n{\"card\":\"4242\"}\n"))
		Expect(d.run(fine, "keys list -o json").Out).NotTo(ContainSubstring("card"))
		Expect(varying.ReplaceAllString(d.run(fine, "keys get order-1 --scope alice -o json").Out, "*")).To(MatchJSON(`{
			"record": "*", "revision": "*", "key": "order-1", "scopeDigest": "*", "state": "COMPLETED",
			"route": "deposit", "method": "POST", "path": "/deposits", "requestId": "request-1", "fingerprint": "*", "attempts": 1,
			"created": "*", "completed": "*", "deadline": "*", "expires": "*", "answer": {"status": 201}}`))
		Expect(d.run(finding, "keys get order-1 --scope bob")).To(And(HaveField("Out", ""), HaveField("Err", ContainSubstring("--scope must match"))))
	})

	It("lists by state, route, scope and key, and finds runs whose owner died", func() {
		d.claim("abandoned", dyingOwner)
		d.ran("declined", declined, aRefund)
		d.ran("paid", paid, byBob)
		d.claim("running")
		d.ran("slow", timedOut)
		d.claim("watched", func(c *record.Claim) { c.ID.Observed = true })

		Expect(masked(d.run(fine, "keys list").Out)).To(Equal(`
CREATED KEY STATE OUTCOME ROUTE RECORD
* abandoned FAILED unknown (owner-died) deposit *
* declined FAILED 500 refund *
* paid COMPLETED 201 deposit *
* running PROCESSING - deposit *
* slow FAILED unknown (timeout) deposit *
`))
		Expect(d.keys("--state unknown")).To(ConsistOf("abandoned", "slow"))
		Expect(d.keys("--state PROCESSING,completed")).To(ConsistOf("running", "paid"))
		Expect(d.keys("--state failed --route refund")).To(ConsistOf("declined"))
		Expect(d.keys("--scope bob")).To(ConsistOf("paid"))
		Expect(d.keys("--key slow")).To(ConsistOf("slow"))
		Expect(d.keys("--observed")).To(ConsistOf("watched"))

		limited := d.run(fine, "keys list -o json --limit 2")
		Expect(decode[[]shown](limited)).To(HaveLen(2))
		Expect(limited.Err).To(ContainSubstring("more than these 2"))
		Expect(d.run(fine, "keys list -o json --route none").Out).To(Equal("[]\n"))
	})

	It("names an unreadable record, and lists the others", func() {
		d.ran("paid", paid)
		server.Do("SET", d.space.Prefix()+"newer", "hx\x02\x00\x00")
		Expect(d.run(finding, "keys list")).To(And(HaveField("Out", ContainSubstring("paid")), HaveField("Err", MatchRegexp("newer: .*version 2"))))
		Expect(d.run(finding, "keys release --force --record newer").Err).To(ContainSubstring("cannot be read"))
		Expect(d.run(finding, "keys erase --scope alice").Err).To(ContainSubstring("may be this caller's"))
	})

	It("needs the encryption key for a body alone", func() {
		keys := filepath.Join(testbed.TempDir(), "keys")
		Expect(os.WriteFile(keys, []byte("one:"+strings.Repeat("A", 43)+"=\r\n"), 0o600)).To(Succeed())
		d = newDesk(redisstore.Options{URL: server.URL(), EncryptionKeysFile: keys})
		d.ran("paid", paid)
		d.run(fine, "keys get paid --scope alice")
		Expect(d.run(finding, "keys get paid --scope alice --show-body").Err).To(ContainSubstring(`encrypted with key "one"`))
		Expect(d.run(fine, "keys get paid --scope alice --show-body --encryption-keys-file "+keys).Out).To(ContainSubstring("4242"))
	})

	It("shows failures, and follows them through an outage", func() {
		Expect(d.run(fine, "failures -o json").Out).To(Equal("[]\n"))
		d.ran("declined", declined, aRefund, byBob)
		d.ran("slow", timedOut)
		d.awaitEvents(2)
		Expect(masked(d.run(fine, "failures --since 1h").Out)).To(Equal(`
TIME EVENT KEY CAUSE STATUS ROUTE REQUEST REQUEST ID RECORD REASON
* failed declined failed-answer 500 refund POST /deposits request-1 * -
* failed slow timeout - deposit POST /deposits request-1 * -
`))
		Expect(decode[[]shown](d.run(fine, "failures -o json --scope bob"))).To(ConsistOf(HaveField("Key", "declined")))
		Expect(d.run(fine, "failures --since 1ms")).To(And(HaveField("Out", ""), HaveField("Err", HavePrefix("No such failures"))))

		follower := testbed.Hapax(nil, d.args("failures --follow -o json --route deposit")...)
		Eventually(follower).Should(gbytes.Say(`^\{.*"key":"slow".*\}\n`))
		server.Kill()
		Eventually(follower.Err).Should(gbytes.Say("Still trying"))
		server.Restart()
		d.ran("later", timedOut)
		Eventually(follower).Should(gbytes.Say(`^\{.*"key":"later".*\}\n$`))
		Eventually(follower.Interrupt()).Should(gexec.Exit(fine))
	})

	It("prints a caller's control characters harmlessly", func() {
		const hostile = "a\x1b]0;x\a\r\n\t\u009b2J\x7f\u202e\U000e0001z"
		d.ran(hostile, record.Ending{State: record.Failed, Cause: record.FailedAnswer, Answer: &record.Answer{
			Status: 500, Headers: header.List{{Name: "note", Value: hostile}}, Body: []byte(hostile + "\xff"),
		}}, func(c *record.Claim) { c.Request.Path, c.Request.RequestID = hostile, hostile+"\xff" })
		d.awaitEvents(1)
		Expect(d.keys("")).To(ConsistOf(hostile))

		for _, format := range []string{"text", "json"} {
			for _, printed := range []output{
				d.run(fine, "keys get --scope alice --show-body -o "+format, hostile),
				d.run(fine, "keys list -o "+format),
				d.run(fine, "failures -o "+format),
				d.run(finding, "keys release --scope alice --if-revision 0 -o "+format, hostile),
			} {
				text := printed.Out + printed.Err
				Expect(text).To(ContainSubstring("]0;x"))
				Expect(strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })).To(Equal(-1), "%q", text)
			}
		}
	})
})

var _ = It("A Cluster is listed and erased on every node, and never in part", func() {
	cluster := redistest.StartCluster(redistest.Redis, 3)
	d := newDesk(redisstore.Options{URL: cluster.URL()})
	var keys []string
	for i := range 60 {
		keys = append(keys, fmt.Sprintf("{order}-%d", i))
		d.ran(keys[i], paid)
	}
	Expect(d.keys("")).To(ConsistOf(keys))
	Expect(d.run(finding, "keys erase --scope alice", "--redis", cluster.Primaries[0].URL()).Err).To(ContainSubstring("redis+cluster://"))
	Expect(d.run(fine, "keys erase --scope alice -o json").Out).To(MatchJSON(`{"records": 60, "erased": 60, "running": 0, "unreadable": 0}`))
})
