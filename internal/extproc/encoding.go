package extproc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/identity"
	"hapax.dev/hapax/internal/record"
)

// maxDecoded is the most that a stored answer is unpacked to.
const maxDecoded = 32 << 20

var errUndecodable = errors.New("unknown coding, or too large once decoded")

// acceptable returns a copy of a stored answer, decoded if the retry does not accept its encoding. One that cannot be
// decoded stays as it is, and is still what its headers say.
func acceptable(stored *record.Answer, retry *identity.Request) *record.Answer {
	answer := *stored
	if coding := stored.Headers.Get("grpc-encoding"); retry.GRPC && coding != "" {
		if !accepts(retry.Headers, "grpc-accept-encoding", coding) {
			decodeMessages(&answer, coding)
		}
		return &answer
	}
	codings := slices.Collect(stored.Headers.Tokens("content-encoding"))
	if slices.ContainsFunc(codings, func(coding string) bool { return !accepts(retry.Headers, "accept-encoding", coding) }) {
		decodeBody(&answer, codings)
	}
	return &answer
}

// accepts takes silence for a no, since a client that names no coding seldom decodes one.
func accepts(headers header.List, name, coding string) bool {
	byWildcard := false
	for token := range headers.Tokens(name) {
		offered, parameter, _ := strings.Cut(strings.ReplaceAll(token, " ", ""), ";")
		quality, err := strconv.ParseFloat(strings.TrimPrefix(parameter, "q="), 64)
		wanted := err != nil || quality > 0
		switch offered {
		case coding:
			return wanted
		case "*":
			byWildcard = wanted
		}
	}
	return byWildcard || coding == "identity"
}

func decodeBody(answer *record.Answer, codings []string) {
	body := answer.Body
	for _, coding := range slices.Backward(codings) {
		var err error
		if body, err = decode(body, coding, maxDecoded); err != nil {
			return
		}
	}
	answer.Body = body
	// These described the encoded bytes, as did a strong ETag.
	answer.Headers = answer.Headers.Without(func(name string) bool {
		return name == "content-encoding" || name == "content-digest" || name == "repr-digest" || name == "digest" || name == "content-md5"
	})
	for i, field := range answer.Headers {
		if field.Name == "etag" && !strings.HasPrefix(field.Value, "W/") {
			answer.Headers[i].Value = "W/" + field.Value
		}
	}
}

func decodeMessages(answer *record.Answer, coding string) {
	var body []byte
	for frame, whole := range frames(answer.Body) {
		if !whole {
			return
		}
		message := frame[framePrefix:]
		if compressed := frame[0] != 0; compressed {
			var err error
			if message, err = decode(message, coding, maxDecoded-len(body)); err != nil {
				return
			}
		}
		body = append(binary.BigEndian.AppendUint32(append(body, 0), uint32(len(message))), message...)
	}
	answer.Body = body
	answer.Headers = answer.Headers.Without(func(name string) bool { return name == "grpc-encoding" })
}

func decode(encoded []byte, coding string, limit int) ([]byte, error) {
	reader, err := decoder(bytes.NewReader(encoded), coding)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	decoded, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(decoded) > limit {
		return nil, errUndecodable
	}
	return decoded, err
}

func decoder(encoded io.Reader, coding string) (io.ReadCloser, error) {
	switch coding {
	case "identity":
		return io.NopCloser(encoded), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(encoded)
	case "deflate":
		return zlib.NewReader(encoded)
	case "br":
		return io.NopCloser(brotli.NewReader(encoded)), nil
	case "zstd":
		reader, err := zstd.NewReader(encoded, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxDecoded))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	default:
		return nil, errUndecodable
	}
}
