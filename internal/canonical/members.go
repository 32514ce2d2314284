package canonical

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// sortKey is a member's name: its node in the low half, and four of its bytes in the high half. Sorting such integers
// is several times as fast as comparing names that are spread over a large text.
type sortKey uint64

func (k sortKey) node() nodeID { return nodeID(k) }

const (
	// Up to fewNames, plain comparison is as fast.
	fewNames = 12
	// Past longPrefix bytes that names share, the keys are not telling them apart.
	longPrefix = 64
)

// linkSorted makes names the children of object, in the order of their bytes.
func (d *Document) linkSorted(object nodeID, names []sortKey) error {
	d.sortNames(names, 0)
	previous := names[0].node()
	d.nodes[object].end = uint32(previous)
	for _, name := range names[1:] {
		if bytes.Equal(d.content(previous), d.content(name.node())) {
			return ErrDuplicate
		}
		d.nodes[previous].next = name.node()
		previous = name.node()
	}
	return nil
}

// sortNames sorts names that agree up to offset.
func (d *Document) sortNames(names []sortKey, offset int) {
	if len(names) <= fewNames || offset >= longPrefix {
		slices.SortFunc(names, func(a, b sortKey) int { return bytes.Compare(d.content(a.node()), d.content(b.node())) })
		return
	}
	for i, key := range names {
		var window [4]byte
		name := d.content(key.node())
		copy(window[:], name[min(offset, len(name)):])
		names[i] = sortKey(binary.BigEndian.Uint32(window[:]))<<32 | sortKey(key.node())
	}
	slices.Sort(names)
	for len(names) > 0 {
		tied := 1
		for tied < len(names) && names[tied]>>32 == names[0]>>32 {
			tied++
		}
		if tied > 1 {
			d.sortNames(names[:tied], offset+4)
		}
		names = names[tied:]
	}
}
