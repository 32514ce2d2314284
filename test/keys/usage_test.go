package keys_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
)

var _ = Describe("The command line", func() {
	var absent string
	BeforeEach(func() { absent = "redis://:secret@" + testbed.FreeAddress() })

	DescribeTable("is refused before Redis is asked", func(line, message string) {
		printed := hapax(wrongUse, []string{"HAPAX_REDIS_URL=" + absent}, strings.Fields(line)...)
		Expect(printed).To(And(HaveField("Out", ""), HaveField("Err", ContainSubstring(message))))
	},
		EntryDescription("%[1]s%.0[2]s"),
		Entry(nil, "keys lsit", `unknown command "lsit"`),
		Entry(nil, "keys list", `"keyspace" not set`),
		Entry(nil, "keys list --keyspace *", "cannot be a namespace or a keyspace"),
		Entry(nil, "keys list --keyspace w --state stuck", "use processing, completed, failed, unknown"),
		Entry(nil, "keys list --keyspace w --redis=", "say where Redis is"),
		Entry(nil, "keys list --keyspace w --redis localhost", "must start with redis://"),
		Entry(nil, "keys get --keyspace w", "either a KEY or --record"),
		Entry(nil, "keys erase --keyspace w", "give a KEY"),
		Entry(nil, "keys resolve k --keyspace w --status 100", "from 200 to 599"),
		Entry(nil, "keys resolve k --keyspace w --status 204 --body x", "has no body"),
		Entry(nil, "keys resolve k --keyspace w --status 200 -H Location", "not a header line"),
		Entry(nil, "keys resolve k --keyspace w --status 200 -H Set-Cookie:a=b", "a replay never has Set-Cookie"),
		Entry(nil, "failures --keyspace w --since -1h", "cannot be negative"),
	)

	It("reports a Redis that is down, and never its password", func() {
		env := []string{"HAPAX_REDIS_URL=" + absent}
		Expect(hapax(finding, env, "keys", "list", "--keyspace", "w").Err).To(And(ContainSubstring("refused"), Not(ContainSubstring("secret"))))
		Expect(hapax(fine, env, "failures", "--help").Out).To(And(ContainSubstring("HAPAX_REDIS_URL"), Not(ContainSubstring("secret"))))
	})

	It("is completed by the shell", func() {
		Expect(hapax(fine, nil, "__complete", "keys", "re").Out).To(MatchRegexp(`^release\t.*\nresolve\t`))
		Expect(hapax(fine, nil, "__complete", "keys", "list", "--state", "").Out).To(HavePrefix("processing\ncompleted\nfailed\nunknown\n"))
	})
})
