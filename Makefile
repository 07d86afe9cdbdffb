# `make run` needs only Go. See the README for the rest.

export CGO_ENABLED = 0
# No target may reach the real agent of whoever runs it, unless URL= names it.
unexport $(filter FPTLOAD_%,$(.VARIABLES))

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD = go build -ldflags '-s -w -X fptload/internal/cli.release=$(VERSION)'
LINT = bin/golangci-lint-v2.15.0
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# conformance is a module of its own, so that the libraries it checks us against stay out of go.mod.
MODULES = . conformance

.PHONY: run build test test-quick lint bench bench-full fuzz own-image images nightly dist

run: build
	bin/fptload run --vus 200 --ramp-up 3s --duration 10s --think 500ms..2s

build:
	$(BUILD) -o bin/fptload ./cmd/fptload

# RACE=1 adds the race detector, which needs a C compiler.
test:
	$(if $(RACE),CGO_ENABLED=1) scripts/test.sh '$(MODULES)' $(if $(RACE),-race) $(TESTFLAGS)

# The tests that are fast and need only Go.
test-quick:
	go test -short -vet=off $(TESTFLAGS) ./...

lint: $(LINT)
	for module in $(MODULES); do \
		(cd $$module && go vet ./... && "$(CURDIR)/$(LINT)" run ./...) || exit; \
	done
	$(LINT) run --build-tags portable ./internal/wire/client
	flake8 --max-line-length 120 examples
	mypy --strict --cache-dir bin/mypy examples

$(LINT):
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
	mv bin/golangci-lint $@

# bench is the gate for speed. bench-full gives the figures of docs/performance.md, and takes far longer.
BENCH ?= .
RUN_BENCH = go test ./bench -vet=off -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m -v
bench:
	$(RUN_BENCH)

bench-full:
	$(RUN_BENCH) -full

FUZZTIME ?= 10m
fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# Docker runs Linux programs, whatever this machine is.
LINUX = $(if $(filter linux,$(shell go env GOOS)),bin/fptload,bin/fptload-linux)
own-image: build
	GOOS=linux $(if $(IMAGE_ARCH),GOARCH=$(IMAGE_ARCH)) $(BUILD) -o $(LINUX) ./cmd/fptload
	bin/fptload fake image --binary $(LINUX)

images: own-image
	internal/target/stack/images/build.sh

# AGENT_CMD=, AGENT_IMAGE= or URL= names your own agent; docs/architecture.md has the other settings.
option = $(if $(filter command line,$(origin $1)),--$2="$$$1")
# The command is taken as typed, so that make leaves its $PORT alone.
unexport AGENT_CMD
nightly: export NIGHT_CMD := $(value AGENT_CMD)
export URL AGENT_IMAGE AGENT_PORT BASELINE MAX_TURNS SEED OUT BUG HEADERS
nightly: $(if $(filter command line,$(origin URL) $(origin AGENT_CMD)),build,own-image)
	FPTLOAD_HEADERS="$$HEADERS" bin/fptload nightly --image fptload:local \
		$(if $(filter command line,$(origin AGENT_CMD)),--agent-cmd="$$NIGHT_CMD") \
		$(call option,URL,url) $(call option,AGENT_IMAGE,agent-image) $(call option,AGENT_PORT,agent-port) \
		$(call option,BASELINE,baseline) $(call option,MAX_TURNS,max-turns) $(call option,SEED,seed) \
		$(call option,OUT,out) $(call option,BUG,bug) $(ARGS)

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -trimpath -o dist/fptload-$$os-$$arch$$(GOOS=$$os go env GOEXE) ./cmd/fptload || exit; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) fptload-* > SHA256SUMS
