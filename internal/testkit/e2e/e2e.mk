SOAK_CYCLES ?= 1000
SOAK_DURATION ?= 10m

.PHONY: soak screenshot
soak: ## Connect 1,000 times, then play ten sessions for ten minutes, with and without the race detector
	go test ./internal/testkit/e2e -run '^TestSoak' -count=1 -v -timeout 0 -soak.cycles=$(SOAK_CYCLES) -soak.duration=$(SOAK_DURATION)

screenshot: ## Take docs/images/player.png again; its figures are live, so use an idle machine
	mkdir -p build/screenshots
	WORLDTICK_SCREENSHOTS="$(CURDIR)/build/screenshots" go test ./internal/testkit/e2e -run '^TestTheDefaultServerPlaysFlyover$$' -count=1
	@# Six bits a colour look the same, in two thirds of the bytes.
	ffmpeg -v error -y -i build/screenshots/TestTheDefaultServerPlaysFlyover-flying.png -pix_fmt rgb24 -pred mixed \
		-vf "lutrgb=r='bitand(val,252)+2':g='bitand(val,252)+2':b='bitand(val,252)+2'" docs/images/player.png

.PHONY: transport-latency
transport-latency: ## Compare WebRTC and the WebSocket in Chromium, from a key to the screen; use an idle machine
	go test ./internal/testkit/e2e -run '^TestCompareTransports$$' -count=1 -v -latency.presses=120
