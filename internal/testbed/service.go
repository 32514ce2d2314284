package testbed

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Visit is a request as the service received it.
type Visit struct {
	Method, Target, Host, Proto string
	Header, Trailer             http.Header
	Body                        []byte
}

// Service notes each request that reaches it, over HTTP/1.1 or HTTP/2, and answers as the spec says.
type Service struct {
	Addr string

	server *http.Server
	mu     sync.Mutex
	visits []*Visit
	answer http.HandlerFunc
}

// NewService starts a service that answers with Created.
func NewService() *Service {
	GinkgoHelper()
	service := &Service{Addr: FreeAddress(), answer: Created}
	service.Listen()
	DeferCleanup(service.Close)
	return service
}

// Created answers 201, with a body that no other run has.
func Created(w http.ResponseWriter, _ *http.Request) { Status(http.StatusCreated)(w, nil) }

// Status is like Created, with another status.
func Status(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"id":%q}`, rand.Text())
	}
}

// Listen serves again after Close.
func (s *Service) Listen() {
	GinkgoHelper()
	listener, err := net.Listen("tcp", s.Addr)
	Expect(err).NotTo(HaveOccurred())
	server := &http.Server{Handler: http.HandlerFunc(s.serve), Protocols: &http.Protocols{}}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	s.server = server
	go func() { _ = server.Serve(listener) }()
}

// Close drops every connection, and refuses new ones.
func (s *Service) Close() { _ = s.server.Close() }

func (s *Service) serve(w http.ResponseWriter, r *http.Request) {
	// A request counts from its headers, as a service may act on those alone.
	visit := &Visit{Method: r.Method, Target: r.RequestURI, Host: r.Host, Proto: r.Proto, Header: r.Header}
	s.mu.Lock()
	s.visits = append(s.visits, visit)
	answer := s.answer
	s.mu.Unlock()

	body, _ := io.ReadAll(r.Body) // A body that broke off is noted as far as it came.
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	visit.Body, visit.Trailer = body, r.Trailer
	s.mu.Unlock()
	answer(w, r)
}

// Reset forgets the visits, and answers with Created again.
func (s *Service) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits, s.answer = nil, Created
}

// Answer sets how the next requests are answered.
func (s *Service) Answer(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// Visits lists the requests since the last Reset.
func (s *Service) Visits() []Visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	visits := make([]Visit, len(s.visits))
	for i, visit := range s.visits {
		visits[i] = *visit
	}
	return visits
}

// Runs counts the Visits.
func (s *Service) Runs() int { return len(s.Visits()) }

// Gate keeps requests waiting inside the service.
type Gate struct {
	// Open lets them, and any later ones, be answered.
	Open      func()
	cancelled atomic.Int64
}

// Cancelled counts the requests that Envoy gave up while they waited.
func (g *Gate) Cancelled() int { return int(g.cancelled.Load()) }

// Hold makes the next requests wait at a gate before they get the present answer.
func (s *Service) Hold() *Gate {
	opened := make(chan struct{})
	gate := &Gate{Open: sync.OnceFunc(func() { close(opened) })}
	DeferCleanup(gate.Open)

	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.answer
	s.answer = func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-opened:
			answer(w, r)
		case <-r.Context().Done():
			gate.cancelled.Add(1)
		}
	}
	return gate
}
