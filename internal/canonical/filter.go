package canonical

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/theory/jsonpath/spec"
)

// passes evaluates a filter with the JSONPath library, which takes untyped values and compares numbers as float64.
func (s *search) passes(filter *spec.FilterSelector, id nodeID) bool {
	if s.decoded == nil {
		s.decoded = make([]any, len(s.doc.nodes))
		for i := range slices.Backward(s.decoded) {
			s.decoded[i] = s.decode(nodeID(i))
		}
	}
	return filter.Eval(s.decoded[id], s.decoded[root])
}

// decode needs the node's children to be decoded already.
func (s *search) decode(id nodeID) any {
	switch kind := s.doc.kind(id); kind {
	case '{':
		object := map[string]any{}
		for child := range s.doc.values(id) {
			object[s.decoded[child-1].(string)] = s.decoded[child]
		}
		return object
	case '[':
		array := []any{}
		for child := range s.doc.values(id) {
			array = append(array, s.decoded[child])
		}
		return array
	case '"':
		return string(s.doc.content(id))
	case 't', 'f':
		return kind == 't'
	case 'n':
		return nil
	default:
		return round(s.doc.literal(id))
	}
}

// Both patterns may also match inside a quoted name, which only makes the check stricter.
var (
	// A comparison whose right side is a string, true, false or null involves no number.
	numericComparison = regexp.MustCompile(`(==|!=|<=?|>=?)\s*[^\s='"tfn]`)
	numberLiteral     = regexp.MustCompile(`-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?`)
)

// roundings maps a float64 to the exact number that rounded to it. Rounding keeps the order of numbers, so comparing
// them as float64 is exact unless two of them round to the same one.
type roundings map[float64]string

func comparedNumbers(path string) roundings {
	if !numericComparison.MatchString(path) {
		return nil
	}
	numbers := roundings{}
	for _, literal := range numberLiteral.FindAll([]byte(path), -1) {
		if !numbers.add(literal) {
			// No number's exact form is empty, so any that rounds to this one collides.
			numbers[round(literal)] = ""
		}
	}
	return numbers
}

// add reports false if another number rounds to the same float64.
func (r roundings) add(literal []byte) bool {
	rounded, exact := round(literal), string(parseDecimal(literal).appendTo(nil))
	other, taken := r[rounded]
	if !taken && rounded == math.Trunc(rounded) && 0 <= rounded && rounded <= math.MaxInt32 {
		// length() and count() can give any such number.
		other, taken = string(parseDecimal(strconv.AppendInt(nil, int64(rounded), 10)).appendTo(nil)), true
	}
	r[rounded] = exact
	return !taken || other == exact
}

func (r roundings) staysExactWith(d *Document) bool {
	all := maps.Clone(r)
	for id := range nodeID(len(d.nodes)) {
		if kind := d.kind(id); (kind == '-' || kind-'0' <= 9) && !all.add(d.literal(id)) {
			return false
		}
	}
	return true
}

func round(literal []byte) float64 {
	// The only possible error is one of range, and infinity is then the right rounding.
	rounded, _ := strconv.ParseFloat(string(literal), 64)
	return rounded
}
