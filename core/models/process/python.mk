.PHONY: bench-bridge

bench-bridge: ## Time what the bridge to Python adds to a 12-frame 832x480 chunk
	go test ./core/models/process -run '^$$' -bench Bridge -count 5
