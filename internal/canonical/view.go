package canonical

import "slices"

// The tags of the stored format, beside n, t and f for null, true and false.
const (
	tagString   = '"'
	tagPositive = '+'
	tagNegative = '-'
	tagVast     = '?'
	tagMember   = ':'
	tagGap      = '_'
	tagEnd      = '.'
)

// View is a document with some values left out. What remains keeps its place: its names and its array indexes.
type View struct {
	doc     *Document
	dropped nodeSet
}

// Whole returns the view that leaves nothing out.
func (d *Document) Whole() View { return View{doc: d} }

// View returns what include selects, or everything if include is empty, less what exclude selects.
// It fails with ErrNothingFound if a path of include selects nothing, and with ErrInexact.
func (d *Document) View(include, exclude []*Path) (View, error) {
	if len(include)+len(exclude) == 0 {
		return d.Whole(), nil
	}
	search := search{doc: d}
	view := View{doc: d, dropped: d.newSet()}
	if len(include) > 0 {
		included := d.newSet()
		for _, path := range include {
			found, err := search.run(path)
			if err != nil {
				return View{}, err
			}
			if !slices.ContainsFunc(found, func(word uint64) bool { return word != 0 }) {
				return View{}, ErrNothingFound
			}
			included.addAll(found)
		}
		view.keepOnly(included, root)
	}
	for _, path := range exclude {
		found, err := search.run(path)
		if err != nil {
			return View{}, err
		}
		view.dropped.addAll(found)
	}
	return view, nil
}

// keepOnly drops whatever is neither included nor on the way to something that is, and reports whether id stays.
func (v View) keepOnly(included nodeSet, id nodeID) (stays bool) {
	if included.has(id) {
		return true
	}
	for child := range v.doc.values(id) {
		if v.keepOnly(included, child) {
			stays = true
		} else {
			v.dropped.add(child)
		}
	}
	return stays
}

// AddTo adds the view's canonical form to h.
func (v View) AddTo(h *Hash) { v.addValue(h, root) }

func (v *View) addValue(h *Hash, id nodeID) {
	switch kind := v.doc.kind(id); kind {
	case '"':
		h.Tag(tagString)
		h.Bytes(v.doc.content(id))
	case '{':
		v.addObject(h, id)
	case '[':
		v.addArray(h, id)
	case 't', 'f', 'n':
		h.Tag(kind)
	default:
		h.pending = parseDecimal(v.doc.literal(id)).appendTo(h.pending)
		h.flushIfFull()
	}
}

func (v *View) addObject(h *Hash, id nodeID) {
	h.Tag('{')
	for name := v.doc.firstChild(id); name != none; name = v.doc.nodes[name].next {
		if !v.dropped.has(name + 1) {
			h.Tag(tagMember)
			h.Bytes(v.doc.content(name))
			v.addValue(h, name+1)
		}
	}
	h.Tag(tagEnd)
}

func (v *View) addArray(h *Hash, id nodeID) {
	h.Tag('[')
	gap := 0
	for element := v.doc.firstChild(id); element != none; element = v.doc.nodes[element].next {
		if v.dropped.has(element) {
			gap++
			continue
		}
		if gap > 0 {
			h.Tag(tagGap)
			h.Count(gap)
			gap = 0
		}
		v.addValue(h, element)
	}
	h.Tag(tagEnd)
}
