// Image packs a static hapax binary into a container image, with no daemon and no base image.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func main() {
	binary := flag.String("binary", "", "the static Linux binary")
	arch := flag.String("arch", "amd64", "the binary's architecture")
	imageName := flag.String("name", "", "the image's name and tag")
	tarFile := flag.String("tar", "", "write the image to this file instead of pushing it")
	flag.Parse()

	if err := run(*binary, *arch, *imageName, *tarFile); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(binary, arch, imageName, tarFile string) error {
	tag, err := name.NewTag(imageName)
	if err != nil {
		return err
	}
	image, err := build(binary, arch)
	if err != nil {
		return err
	}
	if tarFile != "" {
		return tarball.WriteToFile(tarFile, tag, image)
	}
	if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	fmt.Printf("Pushed %s@%s\n", imageName, digest)
	return nil
}

func build(binary, arch string) (v1.Image, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	files, err := archive([]file{
		{"etc/ssl/certs/ca-certificates.crt", 0o444, rootCertificates()},
		{"usr/local/bin/hapax", 0o555, program},
	})
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       "65532:65532", // Kubernetes can check runAsNonRoot only against a number.
			Env:        []string{"PATH=/usr/local/bin"},
			Entrypoint: []string{"hapax"},
			Labels:     map[string]string{"org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// rootCertificates returns Mozilla's roots, less those with a constraint that a PEM file cannot express.
func rootCertificates() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

type file struct {
	path    string
	mode    int64
	content []byte
}

// archive sets no times, so the same binary always gives the same digest.
func archive(files []file) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, f := range files {
		if err := writer.WriteHeader(&tar.Header{Name: f.path, Mode: f.mode, Size: int64(len(f.content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
