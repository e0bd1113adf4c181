MODULE   := github.com/medusa-scheduler/medusa
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null | sed 's/^v//' | grep . || echo dev)
PREFIX   ?= /usr/local
FUZZTIME ?= 20s
DURATION ?= 10m
SEED     ?= 1
SEEDS    ?= 10000
RUNNER   ?= process
BENCH    ?= .

PLATFORMS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
GO_BUILD  := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X $(MODULE)/internal/version.Version=$(VERSION)"
COMMANDS  := ./cmd/medusa ./cmd/kjob

# Paths that reach a recipe's shell are relative or quoted, as the checkout's own path may hold spaces.
PYTHON_HOME := .cache/python
WITH_PYTHON := MEDUSA_PYTHON="$(CURDIR)/$(PYTHON_HOME)/bin/python3"

GOLANGCI_VERSION := 2.12.2
GOLANGCI_HOME    := .cache/golangci-lint-$(GOLANGCI_VERSION)
GOLANGCI         := $(GOLANGCI_HOME)/bin/golangci-lint

.PHONY: build run test lint test-cluster test-long chaos simulate screenshots bench bench-airflow bench-cluster install dist clean python python-dev

build:
	$(GO_BUILD) -o bin/ $(COMMANDS)

# An interpreter that MEDUSA_PYTHON names is used as it is.
run: build $(if $(MEDUSA_PYTHON),,python)
	$(if $(MEDUSA_PYTHON),,$(WITH_PYTHON)) bin/medusa standalone --dags-folder dags --home .medusa --ignore-images

test: build python-dev
	$(WITH_PYTHON) go test ./...
	$(WITH_PYTHON) $(PYTHON_HOME)/bin/python3 -m pytest -q -o cache_dir="$(CURDIR)/.cache/pytest" internal/python/tests
	$(WITH_PYTHON) $(PYTHON_HOME)/bin/python3 test/conformance/conform.py test/conformance/cases --medusa bin/medusa

lint: python-dev $(GOLANGCI)
	$(GOLANGCI) run ./...
	go vet -tags cluster,long ./...
	$(PYTHON_HOME)/bin/ruff check .
	$(PYTHON_HOME)/bin/mypy

test-cluster: build python-dev
	$(WITH_PYTHON) scripts/test-cluster

test-long: build python-dev
	$(WITH_PYTHON) go test -race -timeout 60m ./...
	test/bench/airflow-peer.sh install
	$(WITH_PYTHON) go test -tags long -timeout 60m -run "^TestLong" ./...
	$(WITH_PYTHON) MEDUSA_TEST_FULL_SIZE=1 scripts/test-cluster -timeout 40m -run 'AtSize$$'
	$(WITH_PYTHON) scripts/fuzz $(FUZZTIME)

# Both are described in docs/guarantees.md.
chaos: python
	test/cluster/cluster.sh install
	$(WITH_PYTHON) test/chaos/run.sh $(RUNNER) -duration $(DURATION) -seed $(SEED)

simulate:
	cd scheduler && GOGC=400 go test -v -cpu 1 -timeout 0 -run '^TestSimulation$$' -seed $(SEED) -seeds $(SEEDS)

screenshots: python
	mkdir -p .cache/screenshots docs/images
	cd test/browser && $(WITH_PYTHON) go test -tags cluster -run '^TestEveryPage$$' -screenshots ../../.cache/screenshots
	cd .cache/screenshots && cp home.png why.png failure-dark.png rerun.png hours-zh.png ../../docs/images

bench: bench-airflow bench-cluster

bench-airflow: build python
	$(WITH_PYTHON) test/bench/side-by-side.sh bin/medusa

bench-cluster: python
	test/cluster/cluster.sh install
	$(WITH_PYTHON) scripts/test-cluster -timeout 0 -run '^$$' -bench '$(BENCH)' -benchtime 1x

# A Python environment cannot be moved, so there is no DESTDIR.
install: build
	scripts/python-env "$(PREFIX)/lib/medusa/python"
	install -d "$(PREFIX)/bin"
	install -m 755 bin/medusa bin/kjob "$(PREFIX)/bin"

dist: $(PLATFORMS:%=dist-%)

dist-%:
	rm -rf .cache/dist/$*
	mkdir -p dist .cache/dist/$*
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) $(GO_BUILD) -o .cache/dist/$*/ $(COMMANDS)
	cp LICENSE README.md scripts/python-env .cache/dist/$*
	tar -czf dist/medusa_$(VERSION)_$*.tar.gz -C .cache/dist/$* medusa kjob python-env LICENSE README.md

# .medusa stays: it holds the history of `make run`.
clean:
	rm -rf bin dist .cache

python:
	@scripts/python-env $(PYTHON_HOME)

python-dev:
	@scripts/python-env $(PYTHON_HOME) --dev

# conda-forge's build spares minutes of compiling.
$(GOLANGCI):
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(GOLANGCI_HOME)" --override-channels --channel conda-forge \
		golangci-lint=$(GOLANGCI_VERSION) || \
	GOBIN="$(CURDIR)/$(GOLANGCI_HOME)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
