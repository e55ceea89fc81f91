package record

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// runJSON runs a program that prints one JSON value.
func runJSON(t *testing.T, into any, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = t.Output()
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, printed)
	}
	must(t, json.Unmarshal(printed, into))
}

// The server is killed rather than stopped, so this shows that a recording survives that too.
func TestReplayMatchesTheProbe(t *testing.T) {
	if os.Getenv("WORLDTICK_REPLAY_CHECK") == "" {
		t.Skip("measures real time for a minute or two; run 'make replay-check'")
	}
	python, probe := needs.Python(t, "aiortc", "aiohttp", "numpy"), needs.Reference("webrtc_probe.py")
	bin := filepath.Join(needs.Root(), "bin")
	for _, policy := range []string{"aligned", "eager"} {
		t.Run(policy, func(t *testing.T) {
			folder := t.TempDir()
			server := exec.CommandContext(t.Context(), filepath.Join(bin, "worldtick"), "serve", "--listen", "127.0.0.1:0",
				"--ice-bind", "127.0.0.1", "--model", "pattern", "--model-opt", "size=832x480", "--input-policy", policy, "--record", folder)
			port := startServer(t, server)

			var measured struct {
				Median float64 `json:"latency_p50_ms"`
			}
			runJSON(t, &measured, python, probe, "--port", port, "--pid", strconv.Itoa(server.Process.Pid))
			must(t, server.Process.Kill())
			var replayed struct{ Metrics map[string]float64 }
			runJSON(t, &replayed, filepath.Join(bin, "worldtick-sim"), "run", "--json", folder)

			const heldFrame = 1000.0 / 16 // aiortc shows a frame when the next one comes
			want, got := measured.Median-heldFrame, 1000*replayed.Metrics["player.latency.p50"]
			t.Logf("median latency: the probe's %.0f ms less a frame is %.0f ms, and the replay's %.0f ms (%+.1f%%)",
				measured.Median, want, got, 100*(got-want)/want)
			if math.Abs(got-want) > want/20 {
				t.Error("they differ by more than 5%")
			}
		})
	}
}

func startServer(t *testing.T, server *exec.Cmd) (port string) {
	t.Helper()
	out, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	go func() { _, _ = io.Copy(io.Discard, out) }()
	address, err := url.Parse(strings.TrimSpace(line[strings.LastIndex(line, " "):]))
	must(t, err)
	return address.Port()
}
