package canonical

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/theory/jsonpath/spec"
)

// Differences returns where two views differ, as normalized JSONPaths.
func (v View) Differences(other View) []string {
	return v.differences(root, other, root, nil)
}

func (v View) differences(id nodeID, other View, otherID nodeID, at spec.NormalizedPath) (found []string) {
	if !v.doc.isContainer(id) || v.doc.kind(id) != other.doc.kind(otherID) {
		if v.sum(id) != other.sum(otherID) {
			return []string{at.String()}
		}
		return nil
	}
	mine, theirs := v.children(id), other.children(otherID)
	all := maps.Clone(mine)
	maps.Copy(all, theirs)
	for _, step := range slices.SortedFunc(maps.Keys(all), compareSteps) {
		path := append(slices.Clip(at), step)
		if mine[step] == none || theirs[step] == none {
			found = append(found, path.String())
		} else {
			found = append(found, v.differences(mine[step], other, theirs[step], path)...)
		}
	}
	return found
}

func compareSteps(a, b spec.NormalSelector) int {
	return spec.Normalized(a).Compare(spec.Normalized(b))
}

func (v View) children(id nodeID) map[spec.NormalSelector]nodeID {
	children := map[spec.NormalSelector]nodeID{}
	var index spec.Index
	for child := range v.doc.values(id) {
		switch {
		case v.dropped.has(child):
		case v.doc.kind(id) == '{':
			children[spec.Name(v.doc.name(child))] = child
		default:
			children[index] = child
		}
		index++
	}
	return children
}

func (v View) sum(id nodeID) [32]byte {
	h := NewHash()
	v.addValue(h, id)
	return h.Sum()
}

// Differences returns the names of the fields in which two forms differ.
func (f Form) Differences(other Form) []string {
	return differingNames(f, other, func(field Field) string { return field.Name }, func(a, b Field) bool { return a == b })
}

// Differences returns the names of the parts in which two multipart bodies differ.
func (p Parts) Differences(other Parts) []string {
	return differingNames(p, other, func(part Part) string { return cmp.Or(part.Name, "(a part with no name)") }, func(a, b Part) bool {
		return bytes.Equal(a.Content, b.Content) && maps.EqualFunc(a.Header, b.Header, slices.Equal)
	})
}

func differingNames[T any](a, b []T, nameOf func(T) string, equal func(T, T) bool) []string {
	byName := map[string][2][]T{}
	for side, items := range [2][]T{a, b} {
		for _, item := range items {
			sides := byName[nameOf(item)]
			sides[side] = append(sides[side], item)
			byName[nameOf(item)] = sides
		}
	}
	maps.DeleteFunc(byName, func(_ string, sides [2][]T) bool { return slices.EqualFunc(sides[0], sides[1], equal) })
	return slices.Sorted(maps.Keys(byName))
}
