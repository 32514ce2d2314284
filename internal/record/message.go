package record

import "github.com/klauspost/compress/s2"

// How a message, which is an answer's headers, trailers and body, is packed.
const (
	packedPlain = 0
	packedS2    = 1
)

const (
	compressFrom = 1 << 10
	// maxMessageSize is far above any answer that a policy can store. It bounds what a forged length can allocate.
	maxMessageSize = 64 << 20
)

func packMessage(a *Answer) []byte {
	plain := append(make([]byte, 0, 64*(1+len(a.Headers)+len(a.Trailers))+len(a.Body)), packedPlain)
	plain = append(appendHeaders(appendHeaders(plain, a.Headers), a.Trailers), a.Body...)
	if len(plain) < compressFrom || len(plain) > maxMessageSize {
		return plain
	}

	packed := make([]byte, 1+s2.MaxEncodedLen(len(plain)))
	packed[0] = packedS2
	packed = packed[:1+len(s2.Encode(packed[1:], plain[1:]))] //nolint:staticcheck // S2 is part of the stored format.
	if len(packed) > len(plain)-len(plain)/8 {
		return plain
	}
	return packed
}

func unpackMessage(packed []byte, into *Answer) error {
	r := reader{rest: packed}
	switch r.fixed(1) {
	case packedPlain:
	case packedS2:
		size, err := s2.DecodedLen(r.rest)
		if err != nil || size > maxMessageSize {
			return errDamaged
		}
		if r.rest, err = s2.Decode(nil, r.rest); err != nil {
			return errDamaged
		}
	default:
		return errDamaged
	}

	into.Headers, into.Trailers = r.headers(), r.headers()
	if len(r.rest) > 0 {
		into.Body = r.rest
	}
	if r.short {
		return errDamaged
	}
	return nil
}
