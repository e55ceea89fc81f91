.PHONY: replay-check
replay-check: build ## Record a session under the aiortc probe, and compare its replay's latency (needs an idle machine)
	WORLDTICK_REPLAY_CHECK=1 go test -count=1 -v -run TestReplayMatchesTheProbe ./internal/tools/record
