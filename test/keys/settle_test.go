package keys_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
)

var _ = Describe("Settling", func() {
	var d *desk
	BeforeEach(func() { d = onRedis() })

	It("refuses a record that has changed since it was shown", func() {
		claim := d.ran("order-1", timedOut)
		before := decode[shown](d.run(fine, "keys get order-1 --scope alice -o json"))
		Expect(d.store.Finish(ctx, claim, paid)).To(Succeed())

		Expect(d.run(finding, "keys release order-1 --scope alice --force --if-revision "+before.Revision).Err).To(ContainSubstring("has changed"))
		Expect(d.run(finding, "keys resolve order-1 --scope alice --force --status 402").Err).To(ContainSubstring("answered with status 201"))
		Expect(d.keys("--state completed")).To(ConsistOf("order-1"))
	})

	It("leaves a request that may be running alone, unless forced", func() {
		d.claim("running")
		d.ran("slow", timedOut, longTimeout)
		Expect(d.run(finding, "keys release running --scope alice").Err).To(ContainSubstring("still running"))
		Expect(d.run(finding, "keys release slow --scope alice").Err).To(MatchRegexp(`try again in \d+[hm]`))
		Expect(d.run(finding, "keys erase --scope alice").Err).To(ContainSubstring("2 of the requests may still store an answer"))
		Expect(d.keys("")).To(HaveLen(2))

		released := decode[struct {
			Result string
			Was    shown
		}](d.run(fine, "keys release running --scope alice --force -o json"))
		Expect(released).To(And(HaveField("Result", "released"), HaveField("Was.State", "PROCESSING")))
		Expect(d.keys("")).To(ConsistOf("slow"))
	})

	It("needs no force once the timeout is over, and takes a body's exact bytes", func() {
		d.claim("abandoned", dyingOwner)
		file := filepath.Join(testbed.TempDir(), "body")
		Expect(os.WriteFile(file, []byte("\xff\x00\r\n"), 0o600)).To(Succeed())
		Expect(d.run(fine, "keys resolve abandoned --scope alice --status 200 --body-file "+file, "-H", "Content-Type: image/png").Out).
			To(HaveSuffix("Resolved. Retries will get status 200.\n"))

		Expect(d.run(fine, "keys get abandoned --scope alice --show-body -o json").Out).To(And(
			ContainSubstring(`"bodyBase64": "/wANCg=="`), ContainSubstring(`"value": "image/png"`), Not(ContainSubstring("application/json"))))
	})
})
