export CGO_ENABLED := 0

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

# The tests run a binary that they build, which Go's test cache can't see: hence -count=1.
test:
	go test -count=1 ./...

test-all:
	scripts/setup
	go test -count=1 -tags full -timeout 25m ./...

lint: $(LINT) $(TSC)
	go vet -tags full ./...
	$(LINT) run
	$(TSC) --checkJs --project internal/dashboard

cross:
	set -ex; for platform in $(PLATFORMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} go build ./cmd/... ./sandbox ./egress; done
	set -ex; for platform in $(VETTED); do GOOS=$${platform%/*} GOARCH=$${platform#*/} go vet -tags full ./...; done

bench:
	go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./bench

fuzz:
	scripts/fuzz

soak:
	go test -count=1 -tags full -timeout 25m -v ./e2e/soak -calls 100000

$(LINT):
	GOBIN=$(abspath $(dir $@)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(TSC): testdata/npm/typescript/package-lock.json
	npm ci --prefix $(<D) --ignore-scripts --no-audit --no-fund
	touch $@
