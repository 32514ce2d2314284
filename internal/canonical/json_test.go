package canonical_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/canonical"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var _ = Describe("JSON", func() {
	DescribeTable("is the same", func(first string, others ...string) {
		for _, other := range others {
			Expect(mustSum(other)).To(Equal(mustSum(first)), other)
		}
	},
		Entry("in any order and spacing", `{"a":1,"b":[2,{"c":3,"d":4}]}`, " {\r\n\t\"b\" : [ 2 , {\"d\":4,\"c\":3} ] , \"a\" : 1 }\n"),
		Entry("behind a BOM", `{}`, "\uFEFF{ }"),
		Entry("with any escapes", `{"é/":"😀\n"}`, `{"\u00e9\/":"\ud83d\ude00\u000A"}`),
		Entry("for a whole number", `100`, `100.0`, `1e2`, `1E+02`, `0.001e5`, `10000e-2`, `1e0000000000000000000000002`),
		Entry("for a fraction", `-0.0105`, `-0.01050`, `-1.05e-2`, `-105e-4`),
		Entry("for zero", `0`, `-0`, `0.000`, `0e99999999999999999999999`),
		Entry("for a number beyond float64", `1e999999999`, `10e999999998`),
	)

	DescribeTable("differs", func(texts ...string) {
		seen := map[digest]string{}
		for _, text := range texts {
			Expect(seen).NotTo(HaveKey(mustSum(text)), text)
			seen[mustSum(text)] = text
		}
	},
		Entry("by the order of an array", `[1,2]`, `[2,1]`),
		Entry("where float64 would round", `9007199254740992`, `9007199254740993`, `0.1`, `0.10000000000000000001`, `1e400`, `1e401`, `1e-400`, `0`),
		Entry("where an int64 exponent would wrap", `1`, `1e18446744073709551616`, `1e18446744073709551617`, `1e-18446744073709551616`),
		Entry("by sign and place", `1`, `-1`, `10`, `0.1`, `101`, `10.1`, `11`, `1.01`),
		Entry("by type", `1`, `"1"`, `[1]`, `true`, `"true"`, `false`, `null`, `""`, `[]`, `{}`, `[null]`, `{"":null}`),
		Entry("by where things end", `["ab","c"]`, `["a","bc"]`, `[[1],2]`, `[[1,2]]`, `[1,2]`, `[12]`, `{"a":{"b":1},"c":2}`, `{"a":{"b":1,"c":2}}`),
		Entry("by Unicode normalization and case", `"\u00e9"`, `"e\u0301"`, `"\u00c9"`),
		Entry("by a trailing NUL", `{"a":1}`, `{"a\u0000":1}`),
	)

	DescribeTable("is refused", func(want error, texts ...string) {
		for _, text := range texts {
			Expect(sumJSON(text)).Error().To(MatchError(want), text)
		}
	},
		Entry("cut short", canonical.ErrMalformed, ``, `{`, `[1,`, `{"a"`, `{"a":`, `"a`, `"a\`, `tru`, `-`, `1.`, `1e`, `1e+`),
		Entry("with more after it", canonical.ErrMalformed, `{}{}`, `1 2`, "{}\x00", `true1`, `01`),
		Entry("in a lax dialect", canonical.ErrMalformed, `[1,]`, `{"a":1,}`, `{a:1}`, `'a'`, `NaN`, `+1`, `.5`, "\"\n\"", `"\x41"`, `[1]//`),
		Entry("with text that decoders replace", canonical.ErrMalformed, `"\ud800"`, `"\udc00\ud800"`, "\"\xff\"", "\"\xed\xa0\x80\""),
		Entry("with duplicate members", canonical.ErrDuplicate, `{"a":1,"a":1}`, `[{"a":1,"b":2,"\u0061":3}]`),
		Entry("nested too deep", canonical.ErrTooDeep, nested(129), strings.Repeat(`{"a":`, 129), strings.Repeat("[", 1<<20)),
	)

	It("may nest 128 levels deep", func() {
		Expect(mustSum(nested(128))).NotTo(Equal(mustSum(nested(127))))
	})
})
