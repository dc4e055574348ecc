export CGO_ENABLED := 0

# The compiler, the linker and the linters take a fifth less time when they collect less garbage. Tests run without that.
ROOMY := env GOGC=800 GOMEMLIMIT=2GiB
GO := $(ROOMY) go
AS_USUAL := env -u GOGC -u GOMEMLIMIT

LINT_VERSION := v2.15.0
LINT := .cache/lint-$(LINT_VERSION)/golangci-lint
TSC := testdata/npm/typescript/node_modules/typescript/bin/tsc
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# With lint's own linux/amd64, these see every file: only Linux has some for one architecture.
VETTED := linux/arm64 darwin/arm64 windows/amd64

.PHONY: build install dist test test-all lint cross bench soak fuzz

build:
	go run ./scripts/install -o bin/bulkhead

install:
	go run ./scripts/install

dist:
	scripts/dist

# The tests run a binary, which Go's test cache can't see: hence -count=1. It is built once for all
# packages, and lint does the vetting.
TEST := $(GO) build -o .cache/bin/bulkhead ./cmd/bulkhead && BULKHEAD_TEST_BUILT=./cmd/bulkhead $(GO) test -count=1 -vet=off -timeout 25m

test:
	$(TEST) -exec '$(AS_USUAL)' ./...

# ONLY_FULL=1 leaves out the tests that `make test` runs just the same.
test-all:
	scripts/setup
ifdef ONLY_FULL
	packages=$$(scripts/only-full) && $(TEST) -tags full -exec "$(AS_USUAL) '$(CURDIR)/scripts/only-full'" $$packages
else
	$(TEST) -tags full -exec '$(AS_USUAL)' ./...
endif

lint: $(LINT) $(TSC)
	$(GO) vet -tags full ./...
	$(ROOMY) $(LINT) run
	$(TSC) --checkJs --project internal/dashboard

# Nothing that this builds is run, so the compiler needn't optimise it.
UNOPTIMISED := -gcflags='all=-N -l -dwarf=false'

cross:
	$(GO) build ./cmd/... ./sandbox ./egress
	set -ex; for platform in $(filter-out $(shell go env GOOS)/$(shell go env GOARCH),$(PLATFORMS)); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO) build $(UNOPTIMISED) -ldflags='-s -w' ./cmd/... ./sandbox ./egress; done
	set -ex; for platform in $(VETTED); do GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO) vet $(UNOPTIMISED) -tags full ./...; done

bench:
	go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./bench

fuzz:
	scripts/fuzz

soak:
	go test -count=1 -tags full -timeout 25m -v ./e2e/soak -calls 100000

# It takes longer to build than to run, so it is built cheaply, on the standard library that all else uses.
$(LINT):
	GOBIN=$(abspath $(dir $@)) $(GO) install -gcflags='all=-l -dwarf=false' -gcflags=std= -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(TSC): testdata/npm/typescript/package-lock.json
	npm ci --prefix $(<D) --ignore-scripts --no-audit --no-fund
	touch $@
