package identity

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"mime"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"hapax.dev/hapax/internal/canonical"
)

var (
	errEncoding     = errors.New("it is compressed with something other than gzip")
	errTooLarge     = errors.New("it unzips to more than the size limit")
	errContentTypes = errors.New("it has several content types")
)

// format is how a body's content type says to read it.
type format int

const (
	formatOpaque format = iota
	formatUnlabelled
	formatJSON
	formatForm
	formatMultipartForm
	formatMultipart
)

// content is a body with its compression undone.
type content struct {
	bytes       []byte
	format      format
	contentType string
}

func (r *Rules) decode(request *Request) (content, error) {
	if request.GRPC {
		message, err := r.decodeMessage(request)
		return content{bytes: message}, err
	}
	var contentType agreement
	for _, line := range request.Headers {
		if line.Name == "content-type" {
			contentType.add(line.Value)
		}
	}
	if contentType.disputed || isList(contentType.value) {
		return content{}, errContentTypes
	}
	body, err := r.decodeBody(request)
	return content{bytes: body, format: formatOf(contentType.value), contentType: contentType.value}, err
}

// isList reports whether Envoy has joined several Content-Type lines. A single one has commas only between quotes.
func isList(contentType string) bool {
	if !strings.Contains(contentType, ",") {
		return false
	}
	_, _, err := mime.ParseMediaType(contentType)
	return err != nil
}

func formatOf(contentType string) format {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch mediaType = strings.ToLower(strings.TrimSpace(mediaType)); {
	case mediaType == "application/json", mediaType == "text/json", strings.HasSuffix(mediaType, "+json"):
		return formatJSON
	case mediaType == "application/x-www-form-urlencoded":
		return formatForm
	case mediaType == "multipart/form-data":
		return formatMultipartForm
	case strings.HasPrefix(mediaType, "multipart/"):
		return formatMultipart
	case mediaType == "":
		return formatUnlabelled
	default:
		return formatOpaque
	}
}

func (c content) parts() (canonical.Parts, error) {
	_, parameters, err := mime.ParseMediaType(c.contentType)
	if err != nil {
		return nil, canonical.ErrMalformed
	}
	return canonical.ParseMultipart(c.bytes, parameters["boundary"], c.format == formatMultipartForm)
}

func (r *Rules) decodeBody(request *Request) ([]byte, error) {
	zipped := false
	for coding := range request.Headers.Tokens("content-encoding") {
		switch {
		case coding == "identity":
		case (coding == "gzip" || coding == "x-gzip") && !zipped:
			zipped = true
		default:
			return nil, errEncoding
		}
	}
	if !zipped || len(request.Body) == 0 {
		return request.Body, nil
	}
	return gunzip(request.Body, r.maxSize)
}

// decodeMessage returns the one message of a unary gRPC call.
func (r *Rules) decodeMessage(request *Request) ([]byte, error) {
	const prefixSize, plain, compressed = 5, 0, 1
	frame := request.Body
	if len(frame) < prefixSize || int64(binary.BigEndian.Uint32(frame[1:])) != int64(len(frame)-prefixSize) {
		return nil, canonical.ErrMalformed
	}
	switch {
	case frame[0] == plain:
		return frame[prefixSize:], nil
	case frame[0] != compressed:
		return nil, canonical.ErrMalformed
	case request.Headers.Get("grpc-encoding") != "gzip":
		return nil, errEncoding
	}
	return gunzip(frame[prefixSize:], r.maxSize)
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func gunzip(zipped []byte, limit int) ([]byte, error) {
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	if err := reader.Reset(bytes.NewReader(zipped)); err != nil {
		return nil, canonical.ErrMalformed
	}
	plain, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	switch {
	case len(plain) > limit:
		return nil, errTooLarge
	case err != nil:
		return nil, canonical.ErrMalformed
	}
	return plain, nil
}
