SOAK_CYCLES ?= 1000
SOAK_DURATION ?= 10m

.PHONY: soak
soak: ## Connect 1,000 times, then play ten sessions for ten minutes, under the race detector
	go test ./internal/e2e -run '^TestSoak' -count=1 -v -timeout 0 -soak.cycles=$(SOAK_CYCLES) -soak.duration=$(SOAK_DURATION)
