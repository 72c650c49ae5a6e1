# Every developer task. `make demo` and `make test` need only Go and make.

export AWS_EC2_METADATA_DISABLED := true

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
GINKGO := go tool ginkgo
FUZZTIME ?= 30s
# `make mutants SHARE=5` runs one mutant in five.
SHARE ?= 1

.PHONY: demo build install test test-all corpus mutants suites suites-localstack lint bench soak flake fuzz dist readme clean

demo: build
	@echo "== The correct ledger"
	bin/aftermath run fixtures/demo/correct --out .aftermath/correct
	@echo
	@echo "== Its broken twin, which must fail"
	bin/aftermath run fixtures/demo/broken --out .aftermath/broken; test $$? -eq 1
	@echo
	@echo "The correct ledger passed, and its broken twin was caught."

build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/aftermath ./cmd/aftermath

install:
	go install -ldflags "-X main.version=$(VERSION)" ./cmd/aftermath

# Much of a first run is spent on the AWS SDK. The compiler takes less time over it with a lazier collector,
# and go vet, which `make lint` runs, would read all of it again.
test: export GOGC ?= 400
test:
	go test -vet=off -timeout 15m $(TESTFLAGS) ./...

# Also runs the tests that start package managers and the aws CLI, and fails where a tool is missing.
test-all:
	AFTERMATH_REQUIRE_TOOLS=1 $(MAKE) test

# Runs every app of the corpus, and saves the journals that `make test` replays.
corpus:
	go test -count 1 -timeout 60m ./internal/corpus -run Corpus -record

mutants:
	go test -count 1 -timeout 60m ./internal/corpus -run Mutants -v -mutants $(SHARE)

suites:
	$(GINKGO) -p --randomize-all --race ./suites

suites-localstack:
	AFTERMATH_BACKEND=localstack $(GINKGO) -p ./suites

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run

bench:
	go test -run '^$$' -bench 'Gate|Cores|Size|Poison' -benchtime 3x -timeout 60m ./internal/bench
	go test -run '^$$' -bench Thousand -benchtime 1x -timeout 60m ./internal/bench
	go test -run '^$$' -bench Invocation -benchtime 3000x ./internal/host

soak:
	go test -count 1 -run Soak -v -timeout 60m ./internal/gate -soak 10000
	go test -count 1 -run Generated -v -timeout 60m ./internal/gate -consumers 200

flake:
	$(GINKGO) -p --randomize-all --timeout 3h --repeat 49 ./suites

# Go shrinks each new input for up to a minute by default, which on a whole template leaves no time to fuzz.
fuzz:
	@for file in $$(grep -rl '^func Fuzz' --include '*_test.go' .); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			echo "== $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$(dirname $$file) || exit 1; \
		done; \
	done

dist: $(PLATFORMS:%=dist-%)

dist-%:
	@mkdir -p dist/aftermath-$(VERSION)-$*
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o dist/aftermath-$(VERSION)-$*/ ./cmd/aftermath
	cp -R LICENSE README.md docs schema dist/aftermath-$(VERSION)-$*/
	tar -C dist -czf dist/aftermath-$(VERSION)-$*.tar.gz aftermath-$(VERSION)-$*
	rm -r dist/aftermath-$(VERSION)-$*

# Puts a real finding and a screenshot of its report into the README. Needs Chromium.
readme: build
	@mkdir -p .aftermath
	bin/aftermath run fixtures/demo/broken --out .aftermath/broken >.aftermath/broken.txt; test $$? -eq 1
	sed -n '/^error /,/^  Repro/{p;/^  Repro/q;}' .aftermath/broken.txt >.aftermath/finding.txt
	awk '/^```/ { inside = 0 } !inside { print } \
		/^```text finding$$/ { inside = 1; while ((getline line <".aftermath/finding.txt") > 0) print line }' README.md >.aftermath/README.md
	mv .aftermath/README.md README.md
	go run ./internal/tools/screenshot .aftermath/broken/report.html docs/report.png

clean:
	rm -rf bin dist .aftermath
