MODULE   := github.com/medusa-scheduler/medusa
VERSION  ?= $(shell scripts/version)
PREFIX   ?= /usr/local
FUZZTIME ?= 20s
DURATION ?= 10m
SEED     ?= 1
SEEDS    ?= 10000
RUNNER   ?= process
BENCH    ?= .

DIST      ?= dist
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
GO_BUILD  := CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X $(MODULE)/internal/version.Version=$(VERSION)"
COMMANDS  := ./cmd/medusa ./cmd/kjob

# Paths that reach a recipe's shell are relative or quoted, as the checkout's own path may hold spaces.
PYTHON_HOME := .cache/python
WITH_PYTHON := MEDUSA_PYTHON="$(CURDIR)/$(PYTHON_HOME)/bin/python3"

GOLANGCI_VERSION := 2.12.2
GOLANGCI_HOME    := .cache/golangci-lint-$(GOLANGCI_VERSION)
GOLANGCI         := $(GOLANGCI_HOME)/bin/golangci-lint

ACTIONLINT_VERSION := 1.7.12
ACTIONLINT_HOME    := .cache/actionlint-$(ACTIONLINT_VERSION)
ACTIONLINT         := $(ACTIONLINT_HOME)/bin/actionlint

NFPM_VERSION := 2.48.0
NFPM         := .cache/nfpm-$(NFPM_VERSION)/nfpm

.PHONY: build run test linters lint lint-workflows docs test-cluster test-long chaos simulate screenshots bench bench-airflow bench-cluster install dist nfpm clean python python-dev

# With the flags of GO_BUILD these share its compiled packages, which spares minutes on a fresh machine.
test test-cluster lint: export CGO_ENABLED = 0
test test-cluster lint: export GOFLAGS += -trimpath

# Property tests draw the same cases each time. test-long draws new ones, and a failure prints its seed.
test test-cluster: export RAPID_SEED ?= 1

build:
	$(GO_BUILD) -o bin/ $(COMMANDS)

# An interpreter that MEDUSA_PYTHON names is used as it is.
run: build $(if $(MEDUSA_PYTHON),,python)
	$(if $(MEDUSA_PYTHON),,$(WITH_PYTHON)) bin/medusa standalone --dags-folder dags --home .medusa --ignore-images

# Vetting is left to lint, as each set of checks walks every dependency anew.
test: build python-dev
	$(WITH_PYTHON) go test -vet off ./...
	$(WITH_PYTHON) $(PYTHON_HOME)/bin/python3 -m pytest -q -o cache_dir="$(CURDIR)/.cache/pytest" python/tests
	$(WITH_PYTHON) $(PYTHON_HOME)/bin/python3 test/conformance/conform.py test/conformance/cases --medusa bin/medusa

linters: python-dev $(GOLANGCI) $(ACTIONLINT)

lint: linters lint-workflows
	$(GOLANGCI) run ./...
	go vet -tags cluster,long ./...
	$(PYTHON_HOME)/bin/ruff check .
	$(PYTHON_HOME)/bin/mypy
	$(PYTHON_HOME)/bin/python3 scripts/lint-python-layers

# actionlint also gives each step to shellcheck, which conda-forge installs beside it.
lint-workflows: $(ACTIONLINT)
	PATH="$(CURDIR)/$(ACTIONLINT_HOME)/bin:$$PATH" $(ACTIONLINT) .github/workflows/*.yml deploy/ci/github-actions.yml

docs:
	go test ./internal/cli -run '^TestTheReferenceIsUpToDate$$' -count 1 -args -write

test-cluster: build python-dev
	$(WITH_PYTHON) scripts/test-cluster

test-long: build python-dev
	$(WITH_PYTHON) go test -race -timeout 60m ./...
	test/bench/airflow-peer.sh install
	test/install/prepare.sh
	scripts/test-images install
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
# Only bash expands the ~ of PREFIX=~/.local.
install: INTO = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
install: build
	scripts/python-env "$(INTO)/lib/medusa/python"
	install -d "$(INTO)/bin"
	install -m 755 bin/medusa bin/kjob "$(INTO)/bin"

dist: $(PLATFORMS:%=dist-%) python-dev
	wheel=$$(scripts/package-python $(VERSION) "$(DIST)" $(PYTHON_HOME)/bin/python3) && \
	cd "$(DIST)" && sha256sum medusa[_-]$(VERSION)[_.]* "$$wheel" >checksums.txt

nfpm: $(NFPM)

dist-%: nfpm
	rm -rf .cache/dist/$*
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) $(GO_BUILD) -o .cache/dist/$*/ $(COMMANDS)
	scripts/package $* $(VERSION) .cache/dist/$* "$(DIST)" $(NFPM)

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

$(ACTIONLINT):
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(ACTIONLINT_HOME)" --override-channels --channel conda-forge \
		actionlint=$(ACTIONLINT_VERSION) shellcheck || \
	GOBIN="$(CURDIR)/$(ACTIONLINT_HOME)/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v$(ACTIONLINT_VERSION)

$(NFPM):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM_VERSION)
