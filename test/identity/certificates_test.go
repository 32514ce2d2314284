package identity_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

// authority signs the certificates of Envoy and of its clients.
type authority struct{ root tls.Certificate }

func newAuthority() *authority {
	a := &authority{}
	a.root = a.issue(&x509.Certificate{Subject: pkix.Name{CommonName: "root"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	return a
}

// issue makes a new key and its certificate. The first one signs itself.
func (a *authority) issue(template *x509.Certificate) tls.Certificate {
	GinkgoHelper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Expect(err).NotTo(HaveOccurred())
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	signer := a.root
	if signer.Leaf == nil {
		signer = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	Expect(err).NotTo(HaveOccurred())
	leaf, err := x509.ParseCertificate(der)
	Expect(err).NotTo(HaveOccurred())
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// secure makes Envoy listen with TLS, and verify the certificate of any client that has one.
func (a *authority) secure(wiring *Wiring) {
	GinkgoHelper()
	server := a.issue(&x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	key, err := x509.MarshalPKCS8PrivateKey(server.PrivateKey)
	Expect(err).NotTo(HaveOccurred())
	inPEM := func(kind string, der []byte) *corev3.DataSource {
		return inline(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	wiring.ClientTLS = a.clientConfig()
	wiring.Envoy.GetStaticResources().GetListeners()[0].GetFilterChains()[0].TransportSocket = &corev3.TransportSocket{
		Name: "envoy.transport_sockets.tls",
		ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: pack(&tlsv3.DownstreamTlsContext{CommonTlsContext: &tlsv3.CommonTlsContext{
			AlpnProtocols:   []string{"h2", "http/1.1"},
			TlsCertificates: []*tlsv3.TlsCertificate{{CertificateChain: inPEM("CERTIFICATE", server.Leaf.Raw), PrivateKey: inPEM("PRIVATE KEY", key)}},
			ValidationContextType: &tlsv3.CommonTlsContext_ValidationContext{
				ValidationContext: &tlsv3.CertificateValidationContext{TrustedCa: inPEM("CERTIFICATE", a.root.Leaf.Raw)},
			},
		}})},
	}
}

func (a *authority) clientConfig(certificates ...tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(a.root.Leaf)
	return &tls.Config{RootCAs: roots, Certificates: certificates}
}

// asPeer is the scene as a client sees it who has a new certificate with these URI names.
func (s *scene) asPeer(names ...string) *scene {
	GinkgoHelper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "client"}}
	for _, name := range names {
		uri, err := url.Parse(name)
		Expect(err).NotTo(HaveOccurred())
		template.URIs = append(template.URIs, uri)
	}
	peer, bed := *s, *s.Bed
	peer.Bed, bed.Client = &bed, NewClient(s.URL, s.authority.clientConfig(s.authority.issue(template)))
	return &peer
}
