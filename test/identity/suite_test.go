// Package identity_test sends requests through real Envoy to see which of them Hapax takes for the same.
package identity_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/api/v1alpha1"
	. "hapax.dev/hapax/internal/testbed"
)

func TestMain(m *testing.M) { Main(m) }

func TestIdentity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Identity through Envoy")
}

var _ = Describe("Requests", func() {
	for _, execution := range []v1alpha1.Execution{v1alpha1.ExecutionDetached, v1alpha1.ExecutionInline} {
		Describe(string(execution), Ordered, ContinueOnFailure, func() {
			s := newScene(execution)
			Describe("the samples", s.sampleSpecs)
			Describe("a key", s.keySpecs)
			Describe("a scope", s.scopeSpecs)
			Describe("a fingerprint", s.hashingSpecs)
			Describe("a route", s.routeSpecs)
			Describe("a record", s.editSpecs)
		})
	}
})

// scene is one Envoy that enforces the policies of every spec. It verifies tokens and client certificates, but demands
// neither. Each spec has a new key and a reset service.
type scene struct {
	*Bed
	execution v1alpha1.Execution
	issuers   []*issuer
	authority *authority
	key       string
}

func newScene(execution v1alpha1.Execution) *scene {
	s := &scene{execution: execution}
	BeforeAll(func() {
		s.issuers, s.authority = []*issuer{newIssuer("payload"), newIssuer("partner")}, newAuthority()
		s.Bed = Start(Options{Policy: s.policyFile(), Plane: func(site Site) Wiring {
			wiring := StandaloneWith(verifyTokens(s.issuers))(site)
			s.authority.secure(&wiring)
			return wiring
		}})
	})
	BeforeEach(func() {
		s.key = NewKey()
		s.Service.Reset()
	})
	return s
}

// policyFile holds the standing policies and any others, each with the scene's execution.
func (s *scene) policyFile(others ...string) string {
	var file strings.Builder
	for _, policies := range [][]string{samplePolicies(), {keyPolicy, hashingPolicy, routePolicy}, scopePolicies, others} {
		for _, policy := range policies {
			fmt.Fprintf(&file, "---\n%s\n  execution: %s\n", policy, s.execution)
		}
	}
	return file.String()
}

func policyNamed(name, spec string) string {
	return strings.Replace(Policy(spec), "name: "+PolicyName, "name: "+name, 1)
}

// post is a request with the spec's key.
func (s *scene) post(target, body string, headers ...string) Request {
	return with(Request{Target: target, Key: s.key, Body: body}, headers...)
}

// with adds header lines, each written "Name: value".
func with(request Request, lines ...string) Request {
	header := http.Header{}
	maps.Copy(header, request.Header.Clone())
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	request.Header = header
	return request
}

// runs sends a request that must reach the service, with its body unchanged.
func (s *scene) runs(request Request) Response {
	GinkgoHelper()
	before := s.Service.Runs()
	response := s.Send(request)
	Expect(response).To(BeFresh(http.StatusCreated))
	Expect(s.Service.Visits()[before:]).To(HaveExactElements(And(HaveField("Target", request.Target), HaveField("Body", BeEquivalentTo(request.Body)))))
	return response
}

// answers sends requests that must each get a certain answer from Hapax, and never reach the service.
func (s *scene) answers(expected OmegaMatcher, requests ...Request) {
	GinkgoHelper()
	before := s.Service.Runs()
	for i, request := range requests {
		Expect(s.Send(request)).To(expected, "request %d, to %s", i+1, request.Target)
	}
	Expect(s.Service.Runs()).To(Equal(before), "runs at the service")
}

func (s *scene) replays(first Response, retries ...Request) {
	GinkgoHelper()
	s.answers(BeReplayOf(first), retries...)
}

func (s *scene) refusesAsReused(requests ...Request) {
	GinkgoHelper()
	s.answers(BeProblem(http.StatusUnprocessableEntity, "key-reused"), requests...)
}

func (s *scene) refuses(problem string, requests ...Request) {
	GinkgoHelper()
	s.answers(BeProblem(http.StatusBadRequest, problem), requests...)
}
