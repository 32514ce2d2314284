package canonical_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// value is a JSON value by its meaning.
type value struct {
	kind byte
	// text is a string's content, a word, or a number's sign and digits with no zero at either end.
	text     string
	exponent int
	names    []string
	children []*value
}

var (
	anyDigits = rapid.StringMatching(`-?[1-9]([0-9]{0,22}[1-9])?`)
	// Names that share long beginnings take the sort through each of its stages.
	anyName = rapid.OneOf(rapid.StringN(0, 4, -1), rapid.StringMatching(`(x{62}|name)?[ab\x00]{0,6}`))
)

func drawValue(t *rapid.T, depth int) *value {
	kinds := []byte(`{["0w`)
	if depth == 0 {
		kinds = kinds[2:]
	}
	v := &value{kind: rapid.SampledFrom(kinds).Draw(t, "kind")}
	count := 0
	switch v.kind {
	case '"':
		v.text = rapid.String().Draw(t, "string")
	case '0':
		v.text, v.exponent = anyDigits.Draw(t, "digits"), rapid.IntRange(-400, 400).Draw(t, "exponent")
	case 'w':
		v.text = rapid.SampledFrom([]string{"true", "false", "null", "0"}).Draw(t, "word")
	case '[':
		count = rapid.IntRange(0, 4).Draw(t, "length")
	case '{':
		least := rapid.SampledFrom([]int{0, 0, 0, 40 / depth}).Draw(t, "least")
		v.names = slices.Sorted(maps.Keys(rapid.MapOfN(anyName, rapid.Just(true), least, least+4).Draw(t, "names")))
		count = len(v.names)
	}
	for range count {
		v.children = append(v.children, drawValue(t, depth-1))
	}
	return v
}

// spell writes the value in one of its many ways.
func (v *value) spell(t *rapid.T) string {
	space := rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space")
	var parts []string
	for i, child := range v.children {
		parts = append(parts, child.spell(t))
		if v.kind == '{' {
			parts[i] = space + spellString(t, v.names[i]) + space + ":" + parts[i]
		}
	}
	text := v.text
	switch v.kind {
	case '"':
		text = spellString(t, v.text)
	case '0':
		text = spellNumber(t, v.text, v.exponent)
	case '[':
		text = "[" + strings.Join(parts, ",") + space + "]"
	case '{':
		text = "{" + strings.Join(rapid.Permutation(parts).Draw(t, "order"), ",") + space + "}"
	}
	return space + text + space
}

func spellString(t *rapid.T, text string) string {
	escapes := rapid.Uint64().Draw(t, "escapes")
	var out strings.Builder
	for i, r := range text {
		if r >= ' ' && r != '"' && r != '\\' && escapes>>(i%64)&1 == 0 {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return `"` + out.String() + `"`
}

func spellNumber(t *rapid.T, signed string, exponent int) string {
	digits := strings.TrimPrefix(signed, "-")
	sign := strings.TrimSuffix(signed, digits)
	zeros := rapid.IntRange(0, 3).Draw(t, "zeros")
	digits, exponent = "000"+digits+strings.Repeat("0", zeros), exponent-zeros
	point := rapid.IntRange(1, len(digits)).Draw(t, "point")
	whole := strings.TrimLeft(digits[:point-1], "0") + digits[point-1:point]
	mantissa := strings.TrimSuffix(whole+"."+digits[point:], ".")
	format := rapid.SampledFrom([]string{"%s%se%d", "%s%sE%+05d"}).Draw(t, "format")
	return fmt.Sprintf(format, sign, mantissa, exponent+len(digits)-point)
}

// change alters one value or name, anywhere below v.
func (v *value) change(t *rapid.T) {
	pick := rapid.IntRange(-1, len(v.children)-1).Draw(t, "child")
	other := rapid.Bool().Draw(t, "other way")
	switch {
	case pick >= 0 && other && v.kind == '{':
		v.names[pick] += "renamed"
	case pick >= 0:
		v.children[pick].change(t)
	case v.kind == '0' && other:
		v.exponent++
	case v.kind == '0':
		v.text, v.exponent = v.text+"00000000000000000001", v.exponent-20
	case v.kind == '"':
		v.text += " "
	case v.kind == 'w':
		v.kind = '"'
	default:
		v.names, v.children = append(v.names, "a new member"), append(v.children, &value{kind: 'w', text: "null"})
	}
}

var _ = Describe("Any JSON document", func() {
	sum := func(t *rapid.T, v *value) digest {
		text := v.spell(t)
		sum, err := sumJSON(text)
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), text)
		return sum
	}

	It("keeps its digest when it is respelled", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			document := drawValue(t, 3)
			NewWithT(t).Expect(sum(t, document)).To(Equal(sum(t, document)))
		})
	})

	It("changes its digest when any value or name changes", func() {
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			document := drawValue(t, 3)
			before := sum(t, document)
			document.change(t)
			NewWithT(t).Expect(sum(t, document)).NotTo(Equal(before))
		})
	})
})
