// Package canonical hashes JSON, forms and multipart bodies by their meaning, so that spelling makes no difference.
//
// What it writes to a Hash is a stored format: a change turns every live key's honest retry into a refusal.
package canonical

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"sync"
)

const hashBufferSize = 4096

// Hash is a SHA-256 over tags, counts and length-prefixed strings, so that no two sequences of them run together.
type Hash struct {
	sha     hash.Hash
	pending []byte
}

var hashes = sync.Pool{New: func() any {
	return &Hash{sha: sha256.New(), pending: make([]byte, 0, 2*hashBufferSize)}
}}

// NewHash returns an empty Hash, which lasts until its Sum is taken.
func NewHash() *Hash { return hashes.Get().(*Hash) }

// Tag adds one byte.
func (h *Hash) Tag(tag byte) {
	h.pending = append(h.pending, tag)
	h.flushIfFull()
}

// Count adds a number that is not negative, as a varint.
func (h *Hash) Count(n int) { h.pending = binary.AppendUvarint(h.pending, uint64(n)) }

// String adds the length of s, and then s.
func (h *Hash) String(s string) {
	h.Count(len(s))
	h.pending = append(h.pending, s...)
	h.flushIfFull()
}

// Bytes adds the length of b, and then b.
func (h *Hash) Bytes(b []byte) {
	h.Count(len(b))
	if len(h.pending)+len(b) < hashBufferSize {
		h.pending = append(h.pending, b...)
		return
	}
	h.flush()
	h.sha.Write(b)
}

// Sum returns the digest. The Hash must not be used again.
func (h *Hash) Sum() [sha256.Size]byte {
	h.flush()
	sum := [sha256.Size]byte(h.sha.Sum(h.pending))
	// A buffer that one long string has grown is not worth keeping.
	if cap(h.pending) <= 2*hashBufferSize {
		h.sha.Reset()
		hashes.Put(h)
	}
	return sum
}

func (h *Hash) flushIfFull() {
	if len(h.pending) >= hashBufferSize {
		h.flush()
	}
}

func (h *Hash) flush() {
	h.sha.Write(h.pending)
	h.pending = h.pending[:0]
}
