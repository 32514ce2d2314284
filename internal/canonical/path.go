package canonical

import (
	"errors"
	"iter"
	"math/bits"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// The reasons why a Path gives no result.
var (
	ErrNothingFound = errors.New("a path finds nothing in it")
	ErrInexact      = errors.New("it has numbers too close together for a JSONPath filter to tell apart")
)

// Path is a JSONPath (RFC 9535).
type Path struct {
	segments []*spec.Segment
	// numbers are the literals that the path's filters may compare with numbers; nil if they compare none.
	numbers roundings
}

// ParsePath reads a JSONPath.
func ParsePath(text string) (*Path, error) {
	parsed, err := jsonpath.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Path{segments: parsed.Query().Segments(), numbers: comparedNumbers(text)}, nil
}

// IsRoot reports whether the path selects the whole document.
func (p *Path) IsRoot() bool { return len(p.segments) == 0 }

// Select returns the values that path finds, each once. It fails only with ErrInexact.
func (d *Document) Select(path *Path) (iter.Seq[Value], error) {
	found, err := (&search{doc: d}).run(path)
	return func(yield func(Value) bool) {
		for id := range found.all() {
			if !yield(Value{d, id}) {
				return
			}
		}
	}, err
}

// search runs paths over one document. It works on sets of nodes, not on the RFC's lists, so that a segment takes
// one pass at most, however the segments before it overlapped.
type search struct {
	doc *Document
	// decoded holds the nodes as Go values, once a filter has needed them.
	decoded []any
}

func (s *search) run(path *Path) (nodeSet, error) {
	if path.numbers != nil && !path.numbers.staysExactWith(s.doc) {
		return nil, ErrInexact
	}
	current, next := s.doc.newSet(), s.doc.newSet()
	current.add(root)
	for _, segment := range path.segments {
		for id := range current.all() {
			for _, selector := range segment.Selectors() {
				s.selectChildren(selector, id, next)
			}
			if segment.IsDescendant() {
				// Children come after their parent, so this same loop reaches them.
				for child := range s.doc.values(id) {
					current.add(child)
				}
			}
		}
		clear(current)
		current, next = next, current
	}
	return current, nil
}

func (s *search) selectChildren(selector spec.Selector, parent nodeID, into nodeSet) {
	length := 0
	if s.doc.kind(parent) == '[' {
		for range s.doc.values(parent) {
			length++
		}
	}
	index := 0
	for child := range s.doc.values(parent) {
		if s.selects(selector, child, index, length) {
			into.add(child)
		}
		index++
	}
}

// selects reports whether selector takes a child. The length is that of its array, and 0 if it is in an object.
func (s *search) selects(selector spec.Selector, child nodeID, index, length int) bool {
	switch selector := selector.(type) {
	case spec.Name:
		return length == 0 && string(s.doc.name(child)) == string(selector)
	case spec.Index:
		return length > 0 && (index == int(selector) || index == length+int(selector))
	case spec.SliceSelector:
		lower, upper := selector.Bounds(length)
		if step := selector.Step(); step < 0 {
			return lower < index && index <= upper && (upper-index)%step == 0
		}
		return lower <= index && index < upper && (index-lower)%selector.Step() == 0
	case *spec.FilterSelector:
		return s.passes(selector, child)
	default:
		return selector == spec.Wildcard()
	}
}

// nodeSet has one bit for each node. A nil set is empty.
type nodeSet []uint64

func (d *Document) newSet() nodeSet { return make(nodeSet, len(d.nodes)/64+1) }

func (s nodeSet) add(id nodeID) { s[id/64] |= 1 << (id % 64) }

func (s nodeSet) has(id nodeID) bool { return s != nil && s[id/64]&(1<<(id%64)) != 0 }

func (s nodeSet) addAll(other nodeSet) {
	for i, word := range other {
		s[i] |= word
	}
}

// all yields the members in rising order, including higher ones that are added meanwhile.
func (s nodeSet) all() iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		for i := range s {
			for bit := 0; s[i]>>bit != 0; bit++ {
				bit += bits.TrailingZeros64(s[i] >> bit)
				if !yield(nodeID(64*i + bit)) {
					return
				}
			}
		}
	}
}
