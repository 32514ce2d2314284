package canonical

import (
	"iter"
	"sync"
)

// Document is parsed JSON: one flat table of nodes, in the order of the text.
type Document struct {
	// text is a copy of the source, in which each string's escapes were undone in place.
	text  []byte
	nodes []node

	// The parser's scratch space is kept here, to be pooled with the rest.
	names     []sortKey
	unescaped []byte
}

// nodeID is an index into Document.nodes. The root is nobody's child or sibling, so its ID also ends a list.
type nodeID uint32

const root, none nodeID = 0, 0

// node is a value or a member's name. An array's children are its elements. An object's children are its names,
// linked in sorted order, and each name's value is the node after it.
type node struct {
	// start is the offset of the first byte, which tells the kind.
	start uint32
	// end is the offset past a number or past a string's content. For a container it is the first child.
	end  uint32
	next nodeID
}

var documents = sync.Pool{New: func() any { return &Document{nodes: make([]node, 0, 2*MaxDepth)} }}

// Release hands the document's memory to a later Parse. Neither it nor its values may be used again.
func (d *Document) Release() {
	// Small requests would keep a huge document in use, and so alive, for good.
	const mostText, mostNodes = 2 << 20, 1 << 18
	if cap(d.text) <= mostText && cap(d.nodes) <= mostNodes {
		documents.Put(d)
	}
}

func (d *Document) kind(id nodeID) byte { return d.text[d.nodes[id].start] }

func (d *Document) isContainer(id nodeID) bool { return d.kind(id) == '{' || d.kind(id) == '[' }

func (d *Document) firstChild(id nodeID) nodeID { return nodeID(d.nodes[id].end) }

func (d *Document) content(id nodeID) []byte { return d.text[d.nodes[id].start+1 : d.nodes[id].end] }

func (d *Document) literal(id nodeID) []byte { return d.text[d.nodes[id].start:d.nodes[id].end] }

// name returns the name of the member whose value is id.
func (d *Document) name(id nodeID) []byte { return d.content(id - 1) }

// values yields an array's elements or an object's values, and nothing for any other node.
func (d *Document) values(id nodeID) iter.Seq[nodeID] {
	return func(yield func(nodeID) bool) {
		if !d.isContainer(id) {
			return
		}
		var pastName nodeID
		if d.kind(id) == '{' {
			pastName = 1
		}
		for child := d.firstChild(id); child != none && yield(child+pastName); {
			child = d.nodes[child].next
		}
	}
}

// Value is one value of a Document.
type Value struct {
	doc *Document
	id  nodeID
}

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.doc.kind(v.id) == 'n' }

// Text returns a string's content, or the plain digits of a whole number that has at most maxDigits of them.
func (v Value) Text(maxDigits int) (string, bool) {
	switch v.doc.kind(v.id) {
	case '"':
		return string(v.doc.content(v.id)), true
	case '{', '[', 't', 'f', 'n':
		return "", false
	default:
		return parseDecimal(v.doc.literal(v.id)).integer(maxDigits)
	}
}
