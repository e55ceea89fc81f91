.PHONY: fuzz-ci fuzz-long fuzz-parsers planted-bugs

SEED ?= 1
FUZZ := bin/worldtick-sim fuzz --seed $(SEED) --out build/fuzz-failures

fuzz-ci: build ## Run a short seeded batch of generated scenarios in each fidelity
	$(FUZZ) --fidelity core --runs 1000 --require-marks
	$(FUZZ) --fidelity full --runs 30

fuzz-long: build ## Run 50,000 core and 3,500 full generated scenarios, and require every mark
	$(FUZZ) --fidelity core --runs 50000 --require-marks
	$(FUZZ) --fidelity full --runs 3500 --require-marks

FUZZTIME ?= 10s

fuzz-parsers: toolchain ## Run each `go test -fuzz` target for FUZZTIME
	@git grep -E '^func Fuzz\w+\(f \*testing\.F\)' -- '*_test.go' | sed -E 's|/[^/]+:func | |; s|\(.*||' | \
		while read -r package target; do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x "./$$package" </dev/null || exit; \
		done

planted-bugs: toolchain ## Show how soon the fuzzer finds each planted bug, or those in BUGS
	@SEED=$(SEED) bash internal/sim/fuzz/planted-bugs/run $(BUGS)
