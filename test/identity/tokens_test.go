package identity_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	jwtv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/jwt_authn/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

var encode = base64.RawURLEncoding.EncodeToString

// issuer signs tokens. Envoy files their payloads under its name: Istio uses "payload", and others the provider's name.
type issuer struct {
	name    string
	public  ed25519.PublicKey
	private ed25519.PrivateKey
}

func newIssuer(name string) *issuer {
	GinkgoHelper()
	public, private, err := ed25519.GenerateKey(nil)
	Expect(err).NotTo(HaveOccurred())
	return &issuer{name, public, private}
}

// token has the claims, written as JSON members, and is unlike any other token.
func (i *issuer) token(claims string) string {
	signed := encode([]byte(`{"alg":"EdDSA"}`)) + "." + encode(fmt.Appendf(nil, `{"iss":%q,"jti":%q,%s}`, i.name, rand.Text(), claims))
	return signed + "." + encode(ed25519.Sign(i.private, []byte(signed)))
}

func (i *issuer) bearer(claims string) string { return "Authorization: Bearer " + i.token(claims) }

// verifyTokens refuses a bad token and admits a request with none, as Istio's RequestAuthentication does.
func verifyTokens(issuers []*issuer) func(*hcmv3.HttpConnectionManager) {
	providers := map[string]*jwtv3.JwtProvider{}
	var either []*jwtv3.JwtRequirement
	for _, i := range issuers {
		keys := fmt.Sprintf(`{"keys":[{"kty":"OKP","crv":"Ed25519","alg":"EdDSA","x":%q}]}`, encode(i.public))
		providers[i.name] = &jwtv3.JwtProvider{
			Issuer: i.name, PayloadInMetadata: i.name, JwksSourceSpecifier: &jwtv3.JwtProvider_LocalJwks{LocalJwks: inline(keys)},
		}
		either = append(either, &jwtv3.JwtRequirement{RequiresType: &jwtv3.JwtRequirement_ProviderName{ProviderName: i.name}})
	}
	either = append(either, &jwtv3.JwtRequirement{RequiresType: &jwtv3.JwtRequirement_AllowMissing{}})
	config := pack(&jwtv3.JwtAuthentication{Providers: providers, Rules: []*jwtv3.RequirementRule{{
		Match: &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}},
		RequirementType: &jwtv3.RequirementRule_Requires{Requires: &jwtv3.JwtRequirement{
			RequiresType: &jwtv3.JwtRequirement_RequiresAny{RequiresAny: &jwtv3.JwtRequirementOrList{Requirements: either}},
		}},
	}}})
	return func(manager *hcmv3.HttpConnectionManager) {
		filter := &hcmv3.HttpFilter{Name: "envoy.filters.http.jwt_authn", ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: config}}
		manager.HttpFilters = slices.Insert(manager.GetHttpFilters(), 0, filter)
	}
}

func inline(text string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: text}}
}

func pack(message proto.Message) *anypb.Any {
	GinkgoHelper()
	packed, err := anypb.New(message)
	Expect(err).NotTo(HaveOccurred())
	return packed
}
