# `make help` lists the targets. Those of one part live beside it, in a .mk file.

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -X github.com/worldtick/worldtick/internal/tools/cli.version=$(VERSION)
PYTHON_PACKAGE := python
WORLDTICK_PYTHON ?= python3
# Environments that are slow to make, and serve every clone.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/worldtick

export CGO_ENABLED := 1
# golangci-lint caches findings by content, with their paths. Those from another
# clone would miss the exclusions in .golangci.yml, which go by path.
export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache

.DEFAULT_GOAL := build
.PHONY: help toolchain build demo test race lint lint-go lint-python install vulncheck clean

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | awk -F'\t' '{printf "%-14s %s\n", $$1, $$2}'

toolchain:
	@command -v go >/dev/null || { \
		echo "worldtick needs Go 1.26 or later, and there is no 'go' on PATH. See https://go.dev/dl/" >&2; exit 1; }
	@for compiler in "$$(go env CC)" "$$(go env CXX)"; do command -v $${compiler%% *} >/dev/null || { \
		echo "worldtick needs a C and a C++ compiler to link its H.264 encoder, and '$$compiler' is not on PATH." >&2; \
		echo "Debian or Ubuntu: apt install g++    Fedora: dnf install gcc-c++    macOS: xcode-select --install" >&2; \
		exit 1; }; done

build: toolchain ## Build bin/worldtick and bin/worldtick-sim
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

demo: build ## Run the scenarios, then serve the flyover model
	bin/worldtick-sim run scenarios
	bin/worldtick serve

test: toolchain ## Run every test; those that need a browser, Python or CUDA skip without it
	@go test -timeout 20m -v ./... 2>&1 | awk -f .ci/test-summary.awk

race: toolchain ## Run the tests under the race detector
	@bash .ci/race

lint: lint-go lint-python lint-js ## Run every linter and type checker

lint-go: toolchain
	go vet ./...
	golangci-lint run ./...

lint-python:
	git ls-files -z '*.py' | xargs -0 ruff check
	cd $(PYTHON_PACKAGE) && mypy
	mypy --strict --cache-dir build/mypy internal/tools/window/*.py

install: build ## Copy both binaries to $(PREFIX)/bin
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/worldtick bin/worldtick-sim "$(DESTDIR)$(PREFIX)/bin"

vulncheck: toolchain ## Look for known vulnerabilities, if their database can be reached
	@if curl -fs --max-time 5 -o /dev/null https://vuln.go.dev/index/db.json; then \
		go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...; \
	else echo "govulncheck skipped: its database cannot be reached"; fi

clean: ## Remove what was built
	rm -rf bin build dist

include $(wildcard .ci/*/*.mk gpu/*.mk sim/*.mk internal/*/*.mk internal/*/*/*.mk internal/*/*/*/*.mk core/*/*.mk core/*/*/*.mk)
