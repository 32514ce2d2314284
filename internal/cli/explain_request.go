package cli

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/identity"
)

// requestFlags describe a request as curl's do. Claims and peer, which Envoy would supply, go for files too.
type requestFlags struct {
	url, method, data, peer string
	headers, claims         []string
}

func addRequestFlags(cmd *cobra.Command) *requestFlags {
	f := &requestFlags{}
	cmd.Flags().StringVar(&f.url, "url", "", "the request's URL, or its path and query")
	cmd.Flags().StringVarP(&f.method, "method", "X", "", "the request's method (default POST)")
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil, "a header, as 'Name: value'; may be repeated")
	cmd.Flags().StringVarP(&f.data, "data", "d", "", "the body, or @FILE")
	cmd.Flags().StringArrayVar(&f.claims, "claim", nil, "a claim of the caller's token, as NAME=VALUE; may be repeated")
	cmd.Flags().StringVar(&f.peer, "peer", "", "the URI in the caller's certificate")
	return f
}

func (f *requestFlags) read(cmd *cobra.Command, files []string) (requests []*identity.Request, err error) {
	switch {
	case f.url == "" && (f.method != "" || f.data != "" || len(f.headers) > 0):
		return nil, misuse("-X, -H and -d need --url")
	case f.url == "" && len(files) == 0:
		return nil, misuse("give a request: --url, or a file")
	case f.url != "" && len(files) > 1:
		return nil, misuse("give at most two requests, of which --url is one")
	case f.url != "":
		request, err := f.request(cmd)
		if err != nil {
			return nil, misuseError{err}
		}
		requests = append(requests, request)
	}
	for _, file := range files {
		name, text, err := readFileOrStdin(cmd, file)
		if err != nil {
			return nil, misuseError{err}
		}
		request, err := parseRequest(text)
		if err != nil {
			return nil, misuse("%s: %w", printable(name), err)
		}
		requests = append(requests, request)
	}
	for _, request := range requests {
		request.Peer = f.peer
		if request.Tokens, err = f.tokens(request.Headers); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

func (f *requestFlags) request(cmd *cobra.Command) (*identity.Request, error) {
	request, err := requestFromLines(cmp.Or(f.method, http.MethodPost), f.url, f.headers)
	if err != nil {
		return nil, err
	}
	request.Body = []byte(f.data)
	if file, ok := strings.CutPrefix(f.data, "@"); ok {
		_, request.Body, err = readFileOrStdin(cmd, file)
	}
	return request, err
}

func (f *requestFlags) tokens(headers header.List) (*structpb.Struct, error) {
	payload := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for _, claim := range f.claims {
		name, value, ok := strings.Cut(claim, "=")
		if !ok {
			return nil, misuse("write --claim as NAME=VALUE")
		}
		payload.Fields[name] = structpb.NewStringValue(value)
	}
	if parts := strings.Split(headers.Get("authorization"), "."); len(parts) == 3 && len(f.claims) == 0 {
		// Credentials that are no JWT have no claims, and the explanation then says which is missing.
		if text, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || payload.UnmarshalJSON(text) != nil {
			payload.Reset()
		}
	}
	return &structpb.Struct{Fields: map[string]*structpb.Value{"payload": structpb.NewStructValue(payload)}}, nil
}

var (
	requestLine = regexp.MustCompile(`^([A-Za-z]+)\s+(\S+)(\s+HTTP/[\d.]+)?\s*$`)
	headerLine  = regexp.MustCompile(`^([-\w!#$%&'*+.^|~]+):(.*)$`)
	grpcType    = regexp.MustCompile(`(?i)^application/grpc($|[+;])`)
	// Editors' .http files may open with comments.
	preamble = regexp.MustCompile(`^\x{FEFF}?(\s|(#|//).*)*`)
	// The target is cut by hand, since net/url would respell it.
	requestURL = regexp.MustCompile(`^(?:(?i:https?)://([^/?#]+))?(/[^?#]*)?(\?[^#]*)?(?:#.*)?$`)
)

// parseRequest is laxer than net/http, as these files are typed and edited: version, Host and length are optional.
func parseRequest(text []byte) (*identity.Request, error) {
	rest := text[len(preamble.Find(text)):]
	var lines []string
	for line := range bytes.Lines(rest) {
		rest = rest[len(line):]
		if line = bytes.TrimSpace(line); len(line) == 0 {
			break
		}
		lines = append(lines, string(line))
	}
	if len(lines) == 0 || !requestLine.MatchString(lines[0]) {
		return nil, errors.New("a request is UTF-8 text that starts with a line such as POST /payments")
	}
	first := requestLine.FindStringSubmatch(lines[0])
	request, err := requestFromLines(first[1], first[2], lines[1:])
	if err != nil {
		return nil, err
	}
	request.Body, err = bodyOfFile(request.Headers, rest)
	return request, err
}

func bodyOfFile(headers header.List, rest []byte) ([]byte, error) {
	if strings.EqualFold(headers.Get("transfer-encoding"), "chunked") {
		body, err := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(rest)))
		if err != nil {
			return nil, fmt.Errorf("the body is not chunked (%w): remove Transfer-Encoding", err)
		}
		return body, nil
	}
	if declared, ok := headers.Lookup("content-length"); ok {
		length, err := strconv.Atoi(declared)
		if err != nil || length < 0 || length > len(rest) || len(bytes.TrimSpace(rest[length:])) > 0 {
			return nil, fmt.Errorf("the body has %d bytes, which is not its Content-Length: correct or remove that header", len(rest))
		}
		return rest[:length], nil
	}
	// Editors end a file with a line break that is no part of the body.
	return bytes.TrimRight(rest, "\r\n"), nil
}

func requestFromLines(method, url string, headerLines []string) (*identity.Request, error) {
	parts := requestURL.FindStringSubmatch(url)
	if parts == nil {
		return nil, errors.New("a URL starts with a slash, http:// or https://")
	}
	host, request := parts[1], &identity.Request{Method: method, Target: cmp.Or(parts[2], "/") + parts[3]}
	for i, line := range headerLines {
		field := headerLine.FindStringSubmatch(line)
		if field == nil {
			return nil, fmt.Errorf("header %d is not written as Name: value, or no empty line comes before the body", i+1)
		}
		name, value := strings.ToLower(field[1]), strings.TrimSpace(field[2])
		if name == "host" {
			host = value
		} else {
			request.Headers = append(request.Headers, header.Field{Name: name, Value: value})
		}
	}
	request.Headers = append(request.Headers, header.Field{Name: ":authority", Value: host})
	request.GRPC = grpcType.MatchString(request.Headers.Get("content-type"))
	return request, nil
}
