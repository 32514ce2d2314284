package redisstore_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/record"
	"hapax.dev/hapax/internal/redisstore"
	"hapax.dev/hapax/internal/redistest"
)

// authority is a private CA with one certificate, good for a server on loopback and for a client.
type authority struct{ ca, cert, key string }

func newAuthority() authority {
	GinkgoHelper()
	caPublic, caKey, _ := ed25519.GenerateKey(nil)
	public, key, _ := ed25519.GenerateKey(nil)
	tomorrow, yesterday := time.Now().AddDate(0, 0, 1), time.Now().AddDate(0, 0, -1)
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: yesterday, NotAfter: tomorrow, IsCA: true, BasicConstraintsValid: true}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "leaf"}, NotBefore: yesterday, NotAfter: tomorrow, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}

	encode := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			Expect(err).NotTo(HaveOccurred())
			return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		}
	}
	return authority{
		ca:   encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, ca, ca, caPublic, caKey)),
		cert: encode("CERTIFICATE")(x509.CreateCertificate(rand.Reader, leaf, ca, public, caKey)),
		key:  encode("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(key)),
	}
}

// documentedACL is the rule that the guide tells people to give the Redis user.
func documentedACL() string {
	GinkgoHelper()
	guide, err := os.ReadFile("../../docs/guarantees.md")
	Expect(err).NotTo(HaveOccurred())
	rule := regexp.MustCompile(`ACL SETUSER hapax on >PASSWORD (.+)`).FindSubmatch(guide)
	Expect(rule).NotTo(BeNil())
	return string(rule[1])
}

var _ = DescribeTableSubtree("Access", func(program string) {
	It("is by TLS with a private CA and a client certificate, all of which may rotate", func() {
		old, next := newAuthority(), newAuthority()
		ca, cert, key := file(old.ca), file(old.cert), file(old.key)
		server := redistest.Start(program, "port 0", "tls-port $PORT", "tls-ca-cert-file "+ca, "tls-cert-file "+cert, "tls-key-file "+key)
		url := "rediss://" + server.Addr

		Expect(open(redisstore.Options{URL: url, CertFile: cert, KeyFile: key}).Ping(ctx)).To(MatchError(ContainSubstring("unknown authority")))
		Expect(open(redisstore.Options{URL: url, CAFile: ca}).Ping(ctx)).NotTo(Succeed())
		s := open(redisstore.Options{URL: url, CAFile: ca, CertFile: cert, KeyFile: key})
		s.run(newClaim(), completed)

		put(ca, next.ca)
		put(cert, next.cert)
		put(key, next.key)
		server.Restart()
		Eventually(s.try).WithArguments(newClaim()).Should(Succeed())
	})

	It("needs only the documented ACL, with a password that may rotate", func() {
		server := redistest.Start(program, "user default off", "user hapax on >old "+documentedACL())
		password := file("\uFEFFold\r\n")
		s, first := open(redisstore.Options{URL: server.URL(), UsernameFile: file("hapax\n"), PasswordFile: password}), newClaim()
		Expect(s.Ping(ctx)).To(Succeed())
		Expect(s.Evicts(ctx)).To(BeFalse())
		s.run(first, unknown)
		Expect(s.Free(ctx, s.scan(first.ID.Space)[0], "")).To(Succeed())
		Eventually(s.events(first)).Should(HaveLen(2))
		Expect(server.Do("ACL", "LOG")).To(Equal("[]"))

		server.Do("ACL", "SETUSER", "hapax", "resetpass", ">n@w/pass")
		server.Do("CLIENT", "KILL", "USER", "hapax")
		Expect(s.try(newClaim())).To(MatchError(ContainSubstring("WRONGPASS")))
		put(password, "n@w/pass")
		Eventually(s.try).WithArguments(newClaim()).Should(Succeed())

		open(redisstore.Options{URL: "redis://hapax:n%40w%2Fpass@" + server.Addr + "/3"}).win(first)
		Expect(server.Do("INFO", "keyspace")).To(ContainSubstring("db3:keys=1"))
	})
}, Entry("to Redis", redistest.Redis), Entry("to Valkey", redistest.Valkey))

func keyLine(id string) string {
	return id + ":" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(id, 32)[:32])) + "\n"
}

var _ = Describe("Encryption", Ordered, ContinueOnFailure, func() {
	var server *redistest.Server
	BeforeAll(func() { server = redistest.Start(redistest.Redis) })
	withKeys := func(path string) store { return open(redisstore.Options{URL: server.URL(), EncryptionKeysFile: path}) }

	It("hides answers, and follows a rotation without a restart", func() {
		plain, old := newClaim(), newClaim()
		withKeys("").run(plain, completed)
		path := file(keyLine("old"))
		s := withKeys(path)
		s.run(old, completed)
		Expect(server.Do("GET", old.ID.RedisKey())).NotTo(Or(ContainSubstring("paid"), ContainSubstring("location")))

		put(path, keyLine("new")+keyLine("old"))
		onlyNew := withKeys(file(keyLine("new")))
		Eventually(func() error { c := newClaim(); s.run(c, completed); return onlyNew.try(retry(c)) }).Should(Succeed())
		Expect(s.lose(retry(old)).Answer).To(Equal(completed.Answer))
		Expect(s.lose(retry(plain)).Answer).To(Equal(completed.Answer))
	})

	It("never runs a key again for want of the key to its answer", func() {
		first, s := retry(newClaim(), ifFailed), withKeys(file(keyLine("old")))
		s.run(first, failed)
		for _, path := range []string{"", file(keyLine("new"))} {
			Expect(withKeys(path).try(retry(first))).To(And(MatchError(record.ErrUnreadable), MatchError(ContainSubstring(`key "old"`))))
		}
		Expect(s.Answer(s.show(first))).To(Equal(failed.Answer))
	})

	It("refuses an answer that was copied to another record", func() {
		alice, s := newClaim(), withKeys(file(keyLine("old")))
		bob := retry(alice, func(c *record.Claim) { c.ID.Scope = []string{"bob"} })
		s.run(alice, completed)
		server.Do("COPY", alice.ID.RedisKey(), bob.ID.RedisKey())
		Expect(s.try(bob)).To(MatchError(record.ErrUnreadable))
	})

	It("is no obstacle to erasing", func() {
		first, keyless := newClaim(), withKeys("")
		withKeys(file(keyLine("old"))).run(first, completed)
		Expect(keyless.Erase(ctx, keyless.show(first))).To(BeTrue())
		Expect(keyless.lose(retry(first)).Answer.Omitted).To(Equal(record.Erased))
	})
})

var _ = DescribeTable("Open names the mistake, and never the password", func(opts redisstore.Options, cause string) {
	_, err := redisstore.Open(opts)
	Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("secret")))))
},
	Entry(nil, redisstore.Options{URL: "localhost:6379"}, "must start with redis://"),
	Entry(nil, redisstore.Options{URL: "redis://:secret@"}, "each host"),
	Entry(nil, redisstore.Options{URL: "redis://:secret@localhost:port"}, "each host"),
	Entry(nil, redisstore.Options{URL: "redis://:secret/1@localhost"}, "percent-encoded"),
	Entry(nil, redisstore.Options{URL: "redis://:secret%zz@localhost"}, "percent-encoded"),
	Entry(nil, redisstore.Options{URL: "redis://localhost?password=secret"}, "no query"),
	Entry(nil, redisstore.Options{URL: "redis://localhost,localhost"}, "several hosts"),
	Entry(nil, redisstore.Options{URL: "redis://localhost/secret"}, "must be a number"),
	Entry(nil, redisstore.Options{URL: "redis+sentinel://localhost"}, "primary's name"),
	Entry(nil, redisstore.Options{URL: "redis+cluster://localhost/1"}, "no database 1"),
	Entry(nil, redisstore.Options{URL: "redis://localhost", CAFile: "ca.pem"}, "not TLS"),
	Entry(nil, redisstore.Options{URL: "rediss://localhost", CAFile: "access_test.go"}, "no PEM certificate"),
	Entry(nil, redisstore.Options{URL: "rediss://localhost", CertFile: "cert.pem"}, "together"),
	Entry(nil, redisstore.Options{URL: "redis://localhost", PasswordFile: "absent"}, "the Redis password: open absent"),
	Entry(nil, redisstore.Options{URL: "redis://localhost", SentinelPasswordFile: "absent"}, "redis+sentinel://"),
	Entry(nil, redisstore.Options{URL: "redis://localhost", EncryptionKeysFile: "access_test.go"}, "line 1"),
	Entry(nil, redisstore.Options{URL: "redis://localhost", MinReplicas: -1}, "replicas"),
	Entry(nil, redisstore.Options{URL: "redis://localhost", Timeout: -1}, "timeout"),
)
