WORLDTICK_PYTHON ?= python3

.PHONY: lint-python bench-bridge

lint-python: ## Check the Python package and its examples with ruff and mypy
	cd core/models/process/python && $(WORLDTICK_PYTHON) -m ruff check . && $(WORLDTICK_PYTHON) -m ruff format --check . && $(WORLDTICK_PYTHON) -m mypy

bench-bridge: ## Time what the bridge to Python adds to a 12-frame 832x480 chunk
	WORLDTICK_PYTHON=$(WORLDTICK_PYTHON) go test ./core/models/process -run '^$$' -bench Bridge -count 5
