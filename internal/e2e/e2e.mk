SOAK_CYCLES ?= 1000
SOAK_DURATION ?= 10m

.PHONY: soak screenshot
soak: ## Connect 1,000 times, then play ten sessions for ten minutes, under the race detector
	go test ./internal/e2e -run '^TestSoak' -count=1 -v -timeout 0 -soak.cycles=$(SOAK_CYCLES) -soak.duration=$(SOAK_DURATION)

screenshot: ## Take docs/images/player.png again; its figures are live, so use an idle machine
	mkdir -p build/screenshots
	WORLDTICK_SCREENSHOTS="$(CURDIR)/build/screenshots" go test ./internal/e2e -run '^TestTheDefaultServerPlaysFlyover$$' -count=1
	cp build/screenshots/TestTheDefaultServerPlaysFlyover-flying.png docs/images/player.png
