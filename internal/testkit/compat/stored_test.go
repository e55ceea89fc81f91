package compat

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/live"
)

// addRuns notes what the simulator measures in some scenarios. Any that fails ends the test.
func addRuns(t *testing.T, p programs, found facts, paths ...string) {
	t.Helper()
	for line := range strings.Lines(p.run(t, "worldtick-sim", append([]string{"run", "--json"}, paths...)...)) {
		var result map[string]any
		check(t, json.Unmarshal([]byte(line), &result))
		found.addShape("a result", result)
		found.add("%s passes", result["scenario"])
	}
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	stillTrue(t, 100, func(p programs, found facts) { addRuns(t, p, found, released(t, "scenarios")) })
}

func TestRecordingAndProfile(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	profile := filepath.Join(folder, "profile.jsonl")
	server := release(t).serve(t, append(quickPattern, "--record", folder, "--profile", profile)...)
	playEverything(t, connect(t, server))
	server.Stop()
	recordings, _ := filepath.Glob(filepath.Join(folder, "*session1.yaml"))
	if len(recordings) != 1 {
		t.Fatalf("the release recorded %v", recordings)
	}
	stillTrue(t, 30, func(p programs, found facts) {
		addRuns(t, p, found, recordings[0])
		render := append([]string{"render", "--inputs", recordings[0], "--out", filepath.Join(folder, "video.mp4")}, quickPattern...)
		found.add("the recording renders to %s", framesWritten.FindString(p.run(t, "worldtick", render...)))
		found.addLines(p.run(t, "worldtick", "report", profile))
	})
}

func TestConfiguration(t *testing.T) {
	t.Parallel()
	token := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(token, []byte("0123456789abcdef0123456789abcdef"), 0o600))
	stillTrue(t, 1, func(p programs, found facts) {
		server := p.serve(t, "--config", released(t, "docs/deploy/worldtick.yaml"), "--token-file", token)
		reply, err := server.Do(t.Context(), live.Request{Method: http.MethodGet, Path: "/readyz"})
		check(t, err)
		var ready struct{ Places int }
		check(t, json.Unmarshal(reply.Body, &ready))
		found.add("it has %d places, and logs JSON: %v", ready.Places, strings.HasPrefix(server.Greeting, "{"))
	})
}
