package record_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"hapax.dev/hapax/internal/record"
)

// FuzzEntry mends the checksums, so that the decoder behind them is reached.
func FuzzEntry(f *testing.F) {
	for _, name := range []string{"processing", "completed", "erased", "compressed", "encrypted", "stacked"} {
		f.Add(golden(name))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		entry, err := record.ParseEntry(bytes.Clone(value))
		if err != nil {
			return
		}
		if !bytes.Equal(entry.Bytes(), value) {
			t.Fatal("the entry is not written as it was read")
		}
		for _, frame := range entry.Frames {
			if end := len(frame.Content) - crc32.Size; end >= 0 {
				binary.BigEndian.PutUint32(frame.Content[end:], crc32.Checksum(frame.Content[:end], crc32.MakeTable(crc32.Castagnoli)))
			}
			if _, err := frame.Record(id.RedisKey(), keys, created); err != nil && !errors.Is(err, record.ErrUnreadable) {
				t.Fatal(err)
			}
		}
	})
}
