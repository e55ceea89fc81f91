.PHONY: sound-lag
sound-lag: ## Measure in Chromium how far sound follows the picture; use an idle machine
	go test ./internal/testkit/e2e -run '^TestMeasureSoundLag$$' -count=1 -v -sound.beeps=30
