package identity_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"mime/multipart"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "hapax.dev/hapax/internal/testbed"
)

const formType = "Content-Type: application/x-www-form-urlencoded"

// gzipped is the request with its body compressed.
func gzipped(request Request, level int) Request {
	GinkgoHelper()
	var body bytes.Buffer
	writer, err := gzip.NewWriterLevel(&body, level)
	Expect(err).NotTo(HaveOccurred())
	Expect(io.WriteString(writer, request.Body)).Error().NotTo(HaveOccurred())
	Expect(writer.Close()).To(Succeed())
	request.Body = body.String()
	return with(request, "Content-Encoding: gzip")
}

// upload is the request with a multipart form under a random boundary. Each part is name=value, or name@file=content.
func upload(request Request, parts ...string) Request {
	GinkgoHelper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		name, content, _ := strings.Cut(part, "=")
		if name, file, isFile := strings.Cut(name, "@"); isFile {
			writer, err := form.CreateFormFile(name, file)
			Expect(err).NotTo(HaveOccurred())
			Expect(io.WriteString(writer, content)).Error().NotTo(HaveOccurred())
		} else {
			Expect(form.WriteField(name, content)).To(Succeed())
		}
	}
	Expect(form.Close()).To(Succeed())
	request.Body = body.String()
	return with(request, "Content-Type: "+form.FormDataContentType())
}

func inChunks(request Request, size int) Request {
	request.ChunkSize = size
	return request
}

func overHTTP2(request Request) Request {
	request.HTTP2 = true
	return request
}
