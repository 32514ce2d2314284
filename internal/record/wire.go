package record

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/google/uuid"

	"hapax.dev/hapax/internal/header"
)

const timeSize = 6

// How an identifier is written. Most keys and request ids are UUIDs, and packing them saves a tenth of a record.
const (
	asText = 0
	asUUID = 1
)

var errDamaged = fmt.Errorf("%w: it is damaged", ErrUnreadable)

func appendCount(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendField(b []byte, field string) []byte { return append(appendCount(b, len(field)), field...) }

func appendIdentifier(b []byte, text string) []byte {
	if id, err := uuid.Parse(text); err == nil && id.String() == text {
		return append(append(b, asUUID), id[:]...)
	}
	return appendField(append(b, asText), text)
}

func appendFixed(b []byte, n int64, width int) []byte {
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		b = append(b, byte(n>>shift))
	}
	return b
}

func appendTime(b []byte, t time.Time) []byte { return appendFixed(b, t.UnixMilli(), timeSize) }

func appendHeaders(b []byte, list header.List) []byte {
	b = appendCount(b, len(list))
	for _, f := range list {
		b = appendField(appendField(b, f.Name), f.Value)
	}
	return b
}

// reader takes values off the front of rest. Past the end it returns zero values and sets short.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) fill(array []byte) { copy(array, r.bytes(len(array))) }

func (r *reader) fixed(width int) (n int64) {
	for _, b := range r.bytes(width) {
		n = n<<8 | int64(b)
	}
	return n
}

func (r *reader) time() time.Time { return time.UnixMilli(r.fixed(timeSize)).UTC() }

// count reads how many items follow. Each takes a byte at least, which bounds what damage can make us allocate.
func (r *reader) count() int {
	n, width := binary.Uvarint(r.rest)
	if width <= 0 || n > uint64(len(r.rest)-width) {
		r.rest, r.short = nil, true
		return 0
	}
	r.rest = r.rest[width:]
	return int(n)
}

func (r *reader) field() string { return string(r.bytes(r.count())) }

func (r *reader) identifier() string {
	if r.fixed(1) == asText {
		return r.field()
	}
	var id uuid.UUID
	r.fill(id[:])
	return id.String()
}

func (r *reader) headers() header.List {
	n := r.count()
	if n == 0 {
		return nil
	}
	list := make(header.List, n)
	for i := range list {
		list[i] = header.Field{Name: r.field(), Value: r.field()}
	}
	return list
}
