package identity_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/header"
	"hapax.dev/hapax/internal/identity"
)

func TestIdentity(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Identity")
}

const (
	jsonType = "content-type: application/json"
	formType = "content-type: application/x-www-form-urlencoded"
	gzipCode = "content-encoding: gzip"
)

// post makes a request to /pay. Each line is "name: value".
func post(body string, lines ...string) *identity.Request {
	request := &identity.Request{Method: "POST", Target: "/pay", Body: []byte(body)}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		request.Headers = append(request.Headers, header.Field{Name: name, Value: value})
	}
	return request
}

// upload makes a multipart form. Each part is the text after "name=", with \n for its line ends.
func upload(boundary string, parts ...string) *identity.Request {
	var body strings.Builder
	for _, part := range parts {
		body.WriteString("--" + boundary + "\nContent-Disposition: form-data; name=" + part + "\n")
	}
	body.WriteString("--" + boundary + "--\n")
	return post(strings.ReplaceAll(body.String(), "\n", "\r\n"), "content-type: multipart/form-data; boundary="+boundary)
}

func compile(config identity.Config) *identity.Rules {
	GinkgoHelper()
	rules, errs := identity.Compile(config)
	Expect(errs).To(BeEmpty())
	return rules
}

// vector reads a file of the public test vectors, which are kept beside the repository.
func vector(name string) []byte {
	GinkgoHelper()
	folder := filepath.Join("..", "..", "..", "shared", "vectors")
	if _, err := os.Stat(folder); os.IsNotExist(err) {
		Skip("the public test vectors are not in ../shared/vectors")
	}
	data, err := os.ReadFile(filepath.Join(folder, name))
	Expect(err).NotTo(HaveOccurred())
	return data
}
