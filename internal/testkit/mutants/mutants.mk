.PHONY: mutants

SEED ?= 1
SAMPLE ?= 100
LIMIT ?= 60s
MUTATED ?= ./core/session ./core/input ./internal/host/... ./internal/stream/... ./internal/transport/...
TESTS ?= ./...

# A mutant may take the real network for the virtual one, so none has a way out.
# Chromium needs a default route, which here leads nowhere.
mutants: toolchain ## Score the fuzzer and the tests on SAMPLE mechanical bugs, drawn by SEED
	@go mod download
	@bash internal/testkit/isolated sh -ec 'ip route add default via 10.77.0.2; exec "$$@"' sh go run ./internal/testkit/mutants --seed $(SEED) --sample $(SAMPLE) --limit $(LIMIT) \
		--packages '$(MUTATED)' --tests '$(TESTS)' --only '$(ONLY)' $(if $(JOBS),--jobs $(JOBS)) $(if $(MUTANT_RUNS),--runs $(MUTANT_RUNS))
