.PHONY: bench margin-sweep

PROBE ?= internal/testkit/reference/webrtc_probe.py

RUNS ?= 3
PRESSES ?= 20
WATCH ?= 7.5s

bench: build ## Print every speed beside its baseline (needs an idle machine; ROWS=convert,cache picks rows)
	@go run ./internal/testkit/bench --rows '$(ROWS)' --probe '$(PROBE)' --runs $(RUNS) --presses $(PRESSES) --watch $(WATCH)

margin-sweep: build ## Show how playout_margin trades latency against freezes
	bin/worldtick-sim sweep internal/testkit/bench/uneven-steps.yaml --seeds 5 --vary server.playout_margin=0,0.5,0.8,1,1.1,2
