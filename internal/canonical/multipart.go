package canonical

import (
	"bytes"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/textproto"
	"slices"
)

// Part is one part of a multipart body.
type Part struct {
	// Name is the form field, if the part is one.
	Name    string
	Header  textproto.MIMEHeader
	Content []byte
}

// Parts is a multipart body without its boundary.
type Parts []Part

// ParseMultipart reads a multipart body. The parts of a form are sorted as a Form's fields are, and others keep their
// order.
func ParseMultipart(body []byte, boundary string, isForm bool) (Parts, error) {
	// The reader takes a body that is cut off inside a part's headers for a whole one.
	trimmed := bytes.TrimRight(body, " \t\r\n")
	if lastLine := trimmed[bytes.LastIndexByte(trimmed, '\n')+1:]; string(lastLine) != "--"+boundary+"--" {
		return nil, ErrMalformed
	}
	var parts Parts
	// With room for every part, the buffer never moves.
	contents := bytes.NewBuffer(make([]byte, 0, len(body)+bytes.MinRead))
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		source, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the body was cut off.
			break
		}
		if err != nil {
			return nil, ErrMalformed
		}
		if len(parts) == MaxFields {
			return nil, ErrTooManyFields
		}
		part, err := readPart(source, contents, isForm)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return compareNames(a.Name, b.Name) })
	return parts, nil
}

func readPart(source *multipart.Part, contents *bytes.Buffer, isForm bool) (Part, error) {
	start := contents.Len()
	if _, err := contents.ReadFrom(source); err != nil {
		return Part{}, ErrMalformed
	}
	part := Part{Header: source.Header, Content: contents.Bytes()[start:]}
	if isForm {
		dispositions := source.Header.Values("Content-Disposition")
		if len(dispositions) != 1 {
			return Part{}, ErrMalformed
		}
		_, parameters, err := mime.ParseMediaType(dispositions[0])
		if err != nil {
			return Part{}, ErrMalformed
		}
		part.Name = parameters["name"]
	}
	return part, nil
}

// AddTo adds the parts to h, each with all its headers: a file's name and type are part of the request.
func (p Parts) AddTo(h *Hash) {
	h.Count(len(p))
	for _, part := range p {
		h.Count(len(part.Header))
		for _, name := range slices.Sorted(maps.Keys(part.Header)) {
			h.String(name)
			h.Count(len(part.Header[name]))
			for _, value := range part.Header[name] {
				h.String(value)
			}
		}
		h.Bytes(part.Content)
	}
}
