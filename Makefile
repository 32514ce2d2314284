SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

TOOLS := $(CURDIR)/.tools/bin
export PATH := $(TOOLS):$(PATH)
export KUBEBUILDER_ASSETS := $(TOOLS)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
IMAGE ?= hapax:$(shell sed -n 's/^appVersion: //p' charts/hapax/Chart.yaml)
ARCH ?= $(shell go env GOARCH)
PLATFORMS ?= $(shell go env GOOS)/$(ARCH)
PACKAGES ?= ./...
VALUES ?= charts/hapax/values.yaml
# The race detector needs a C compiler.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

MODULES = $(dir $(shell find . -name go.mod -not -path './.tools/*'))
STAMP = -X hapax.dev/hapax/internal/cli.version=$(VERSION)
BUILD_STATIC = CGO_ENABLED=0 GOFLAGS= go build -trimpath -ldflags '-s -w $(STAMP)'
PACK_IMAGE = go -C hack/tools run ./image -binary '$(CURDIR)/dist/linux_$(ARCH)/hapax' -arch $(ARCH) -name '$(IMAGE)'

.PHONY: help demo build test tools lint generate check-generated chaos soak bench e2e dist image push static clean

help: ## List the targets
	@awk -F ':.*## ' '/^##@/ {print "\n" substr($$0, 5)} /^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' Makefile

##@ Try it

demo: build ## Take a narrated tour through real Envoy (ARGS=--keep leaves it up)
	@hack/tools.sh envoy
	@bin/hapax demo $(ARGS)

build: ## Build bin/hapax
	go build -ldflags '$(STAMP)' -o bin/hapax ./cmd/hapax

##@ Develop

# Tests that build the binary inherit GOFLAGS, and so reuse what was compiled for them.
test: tools ## Run the tests against real Envoy, Redis and API server (PACKAGES=./controllers ARGS=-v)
	GOFLAGS='$(GOFLAGS) $(RACE)' go test -timeout 15m $(PACKAGES) $(ARGS)

tools: ## Find or fetch the programs that the tests start
	@hack/tools.sh envoy redis-server redis-cli valkey-server etcd kube-apiserver kubectl helm kustomize promtool

lint: ## Run go vet and golangci-lint on every module, and lint the chart and the scripts
	@hack/tools.sh golangci-lint helm shellcheck
	for module in $(MODULES); do \
		(cd $$module && go vet -tags e2e,bench ./... && golangci-lint run --allow-serial-runners --config '$(CURDIR)/.golangci.yaml'); \
	done
	helm lint --strict --quiet charts/hapax
	shellcheck .ci/run hack/*.sh

generate: ## Regenerate the deep copies, the CRD, the RBAC rules and the kustomize form
	@hack/tools.sh helm
	hack/generate.sh

check-generated: ## Fail if `make generate` would change a file
	@hack/tools.sh helm
	hack/generate.sh --check

##@ Longer trials

chaos: ## Check "at most once" under a seeded schedule of faults
	@hack/tools.sh envoy redis-server redis-cli valkey-server
	go test ./test/chaos -count 1 -timeout 90m -v -ginkgo.v -long $(ARGS)

soak: ## Look for growth in memory and goroutines over ten minutes of load
	@hack/tools.sh envoy redis-server redis-cli
	go test ./test/chaos -count 1 -timeout 90m -v -ginkgo.v -ginkgo.label-filter soak -soak 10m $(ARGS)

bench: build ## Measure Hapax beside Envoy alone and a filter that does nothing
	@hack/tools.sh envoy redis-server redis-cli
	PATH='$(CURDIR)/bin':$$PATH go test -tags bench ./test/bench -count 1 -timeout 60m -v $(ARGS)

e2e: ## Install, test, upgrade and uninstall the chart on the kubeconfig's cluster (VALUES=FILE names the image)
	@hack/tools.sh helm kubectl
	go test -tags e2e ./test/e2e -count 1 -timeout 30m -v -ginkgo.v -values '$(abspath $(VALUES))' $(ARGS)

##@ Release

dist: ## Write archives of the binary to dist/ (PLATFORMS="linux/arm64 darwin/arm64")
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		GOOS=$$os GOARCH=$$arch $(BUILD_STATIC) -o dist/$${os}_$$arch/hapax ./cmd/hapax; \
		tar -czf dist/hapax_$(VERSION)_$${os}_$$arch.tar.gz LICENSE -C dist/$${os}_$$arch hapax; \
	done

image: static ## Write the container image to dist/image.tar, without Docker (IMAGE=NAME:TAG ARCH=arm64)
	$(PACK_IMAGE) -tar '$(CURDIR)/dist/image.tar'

push: static ## Push the container image (IMAGE=REGISTRY/NAME:TAG)
	$(PACK_IMAGE)

static:
	GOOS=linux GOARCH=$(ARCH) $(BUILD_STATIC) -o dist/linux_$(ARCH)/hapax ./cmd/hapax

clean: ## Remove bin/, dist/ and .tools/
	rm -rf bin dist .tools
