.PHONY: bench-peers

PEERS ?= reactor,fastrtc,flashdreams
WORKLOADS ?= chunks,one-frame
COMPARE = env PYTHONPATH=internal/testkit/reference $(WORLDTICK_PYTHON) internal/testkit/bench/peers/compare.py \
	--environments '$(CACHE)/peers' --peers '$(PEERS)'

bench-peers: build ## Measure worldtick beside other runtimes from PyPI (needs an idle machine; PEERS, WORKLOADS, RUNS, PRESSES)
	@$(COMPARE) --install
	@bash internal/testkit/isolated $(COMPARE) --workloads '$(WORKLOADS)' --runs $(RUNS) --presses $(PRESSES)
