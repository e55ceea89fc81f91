.PHONY: golden reruns hour

golden: build ## Rewrite the golden traces; read the diff before you commit it
	bin/worldtick-sim run scenarios --golden golden --update

RERUNS ?= 25
SCENARIOS ?= scenarios

reruns: toolchain ## Run every scenario RERUNS more times with goroutines shuffled, and fail if a trace differs
	bash internal/sim/pool/build-shuffled build/shuffled
	build/shuffled/worldtick-sim run $(SCENARIOS) --reruns $(RERUNS)

hour: toolchain ## Run an hour in full fidelity, and fail if that takes 1 GB
	WORLDTICK_SOAK=1 go test -v -count=1 -run TestAnHourOfFull ./internal/sim/pool

.PHONY: planted-python
planted-python: toolchain ## Fuzz every Python model with a planted bug, and every example
	WORLDTICK_SOAK=1 go test -v -count=1 -parallel 1 -timeout 3h -run 'TestFuzz.*Python' ./cmd/worldtick-sim
