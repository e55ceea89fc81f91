SOAK_CYCLES ?= 1000
SOAK_DURATION ?= 10m

.PHONY: soak screenshot
soak: ## Connect 1,000 times, then play ten sessions for ten minutes, with and without the race detector
	go test ./internal/testkit/e2e -run '^TestSoak' -count=1 -v -timeout 0 -soak.cycles=$(SOAK_CYCLES) -soak.duration=$(SOAK_DURATION)

screenshot: ## Take the page's pictures in docs/images again; their figures are live, so use an idle machine
	mkdir -p build/screenshots
	go test ./internal/testkit/e2e -run '^TestFilmFlyover$$' -count=1 -film "$(CURDIR)/docs/images/play.webp"
	WORLDTICK_SCREENSHOTS="$(CURDIR)/build/screenshots" go test ./internal/testkit/e2e -run '^TestAPhoneSteersFlyover$$' -count=1
	ffmpeg -v error -y -i build/screenshots/TestAPhoneSteersFlyover-sideways.png -quality 85 docs/images/phone.webp

.PHONY: transport-latency
transport-latency: ## Compare WebRTC and the WebSocket in Chromium, from a key to the screen; use an idle machine
	go test ./internal/testkit/e2e -run '^TestCompareTransports$$' -count=1 -v -latency.presses=120
