package testbed

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/redistest"
)

// Request is sent as it is written: its target is not cleaned, and its answer neither unzipped nor followed.
type Request struct {
	// Method defaults to POST.
	Method string
	// Target is the path and the query.
	Target string
	Host   string
	// Key, if any, goes in the Idempotency-Key header.
	Key    string
	Header http.Header
	// Body is labelled as JSON unless Header has a Content-Type.
	Body string
	// ChunkSize, if any, sends the body in pieces and without a Content-Length.
	ChunkSize int
	Trailer   http.Header
	HTTP2     bool
}

// Response is a whole answer.
type Response struct {
	Status          int
	Header, Trailer http.Header
	Body            string
}

// NewKey returns a key that has never been used.
func NewKey() string { return rand.Text() }

// Client calls one Envoy.
type Client struct {
	URL          string
	http1, http2 *http.Transport
}

// NewClient speaks TLS if it is given a configuration for that.
func NewClient(url string, security *tls.Config) *Client {
	transport := func(choose func(*http.Protocols)) *http.Transport {
		transport := &http.Transport{Protocols: &http.Protocols{}, TLSClientConfig: security.Clone(), DisableCompression: true, MaxIdleConnsPerHost: 64}
		choose(transport.Protocols)
		DeferCleanup(transport.CloseIdleConnections)
		return transport
	}
	if security != nil {
		url = strings.Replace(url, "http://", "https://", 1)
	}
	return &Client{
		URL:   url,
		http1: transport(func(p *http.Protocols) { p.SetHTTP1(true) }),
		http2: transport(func(p *http.Protocols) { p.SetHTTP2(true); p.SetUnencryptedHTTP2(true) }),
	}
}

// Send fails the spec unless a whole answer comes.
func (c *Client) Send(request Request) Response {
	GinkgoHelper()
	return c.Begin(request).Wait()
}

// Try returns as much of the answer as came.
func (c *Client) Try(ctx context.Context, request Request) (Response, error) {
	response, err := c.Open(ctx, request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Trailer: response.Trailer, Body: string(body)}, err
}

// Open returns at the answer's headers.
func (c *Client) Open(ctx context.Context, request Request) (*http.Response, error) {
	out, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodPost), c.URL, strings.NewReader(request.Body))
	if err != nil {
		return nil, err
	}
	// Go would send a request with an Idempotency-Key again by itself, if it could read the body again.
	out.GetBody = nil
	if request.ChunkSize > 0 {
		out.ContentLength, out.Body = -1, io.NopCloser(pieces{strings.NewReader(request.Body), request.ChunkSize})
	}
	out.Host, out.Trailer = request.Host, request.Trailer
	out.URL.Opaque, out.URL.RawQuery, _ = strings.Cut(request.Target, "?")
	if strings.HasPrefix(request.Target, "//") {
		out.URL.Path, out.URL.Opaque = out.URL.Opaque, "" // It would be taken for a host.
	}
	if request.Body != "" {
		out.Header.Set("Content-Type", "application/json")
	}
	if request.Key != "" {
		out.Header.Set("Idempotency-Key", request.Key)
	}
	maps.Copy(out.Header, request.Header)
	if request.HTTP2 {
		return c.http2.RoundTrip(out)
	}
	return c.http1.RoundTrip(out)
}

type pieces struct {
	source io.Reader
	size   int
}

func (p pieces) Read(into []byte) (int, error) { return p.source.Read(into[:min(len(into), p.size)]) }

// Call is a request that is under way.
type Call struct {
	// Leave hangs up, as a client that times out does.
	Leave    func()
	done     chan struct{}
	response Response
	err      error
}

// Begin sends a request without waiting for its answer.
func (c *Client) Begin(request Request) *Call {
	ctx, cancel := context.WithTimeout(context.Background(), redistest.Patience)
	call := &Call{done: make(chan struct{})}
	call.Leave = func() { cancel(); <-call.done }
	go func() {
		defer close(call.done)
		defer cancel()
		call.response, call.err = c.Try(ctx, request)
	}()
	return call
}

// Result waits for as much of the answer as comes.
func (c *Call) Result() (Response, error) {
	<-c.done
	return c.response, c.err
}

// Wait fails the spec unless a whole answer comes.
func (c *Call) Wait() Response {
	GinkgoHelper()
	response, err := c.Result()
	Expect(err).NotTo(HaveOccurred())
	return response
}
