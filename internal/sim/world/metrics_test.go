package world_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/sim/world"
)

const player = `
fidelity: core
clients:
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: tap, key: w, every: 2s}
`

func TestBadSessionsDoNotLookGood(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		starved bool
	}{
		// Steps 0 to 4 play until about 4 s. Of the presses at 2 s, 4 s and so on to 58 s, only the first shows.
		"killed at 4 s": {"duration: 60s\nmodel: {faults: [{step: 5, error: oom, fatal: true}]}" + player + `expect:
  [player.fps < 1.1, player.presses_unseen == 28, player.latency.count == 1, player.frames_shown > 40]`, false},
		"killed, and not expected to be": {"duration: 60s\nmodel: {faults: [{step: 5, error: oom, fatal: true}]}" + player, true},
		"no frame at all":                {"duration: 10s\nmodel: {start_time: 1m}" + player + "expect: [player.freezes == 0]", true},
		// 12 frames every 790 ms are 15.2 a second.
		"5% too slow": {"duration: 60s\nmodel: {step_time: 790ms}" + player + `expect:
  - player.fps < 15.3 during 10s..60s
  - player.fps > 15.1 during 10s..60s
  - server.model_busy > 98% during 10s..60s`, false},
		"healthy": {"duration: 60s" + player + `expect:
  - player.fps == 16 during 10s..60s
  - player.blank_time == 0s during 1s..60s
  - player.presses_unseen == 0
  - server.model_busy > 39%
  - server.model_busy < 41%`, false},
	} {
		t.Run(name, func(t *testing.T) {
			result := pass(t, c.text, world.Files{})
			if result.Starved != c.starved || strings.HasPrefix(result.Summary(), "ok") == c.starved {
				t.Error(result.Summary())
			}
		})
	}
}

func TestTimeInLineAndAfterRefusalsCounts(t *testing.T) {
	result := pass(t, `
duration: 60s
fidelity: core
server: {max_waiting: 2}
clients:
  fan:
    copies: 3
    stagger: 1s
    stay: 15s
    script_from: admission
    script: [{at: 0s, do: connect}, {at: 2s, do: tap, key: w, every: 3s, times: 4}]
  late:
    script: [{at: 5s, do: connect, every: 5s, times: 3}, {at: 35s, do: disconnect}]
  restless:
    script: [{at: 40s, do: connect}, {at: 42s, do: reload}]
expect:
  - fan.latency.count == 4
  - fan-1.wait == 0s
  - fan-2.wait > 13.9s
  - fan-2.wait < 14.2s
  - fan-3.wait > fan-2.wait
  - fan.blank_time >= fan.wait
  - late.refusals == 3
  - late.blank_time == 30s
  - server.waiting_peak == 2
  - server.waiting_peak == 1 during 20s..25s
  - server.sessions_active == 1 during 1s..44s
  - server.sessions_opened == 1 during 10s..20s
  - restless.admitted == 1
`, world.Files{})
	if m := result.Metrics; m["fan.wait"] != m["fan-3.wait"] || m["fan.fps"] != m["fan-3.fps"] || m["fan.fps"] >= m["fan-1.fps"] {
		t.Errorf("the crowd's figures are not its worst member's: %v", m)
	}
}

func TestRangesAndComparisonsCanFail(t *testing.T) {
	const stall = "duration: 30s\nmodel: {faults: [{step: 19, stall: 2s}, {step: 30, error: oom, fatal: true}]}" + player + "expect: [%s]"
	for expectation, want := range map[string]string{
		"player.freezes == 0 during 2s..12s":        "",
		"player.freezes == 0 during 10s..20s":       "but it is 1",
		"player.freezes == 0 during 28s..30s":       "it has no value: no frame was shown",
		"player.latency.max < 1.3s during 2s..10s":  "",
		"player.latency.max < 1.3s during 10s..20s": "but it is 3.0",
		"player.connected == 1 during 1s..20s":      "",
		"player.connected == 1 during 20s..30s":     "but it is 0",
		"server.steps <= 12 during 3s..12s":         "",
		"server.steps < 12 during 3s..12s":          "but it is 12",
		"player.latency.p50 < player.latency.max":   "",
		"player.frames_shown > server.steps":        "",
		"player.frames_shown < server.steps":        "against 30",
		"player.wait < player.av_offset":            "player.av_offset has no value",
	} {
		if got := report(run(t, fmt.Sprintf(stall, expectation), world.Files{})); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: want %q, got %s", expectation, want, got)
		}
	}
}

func TestMembersWhoseTurnNeverCameAreLeftOut(t *testing.T) {
	const crowd = `
duration: 20s
fidelity: core
server: {max_sessions: 2, max_waiting: 100}
clients:
  fan: {copies: 100, mean_gap: 2s, stay: 6s, script_from: admission, script: [{at: 0s, do: connect}, {at: 2s, do: tap, key: w}]}
expect: [%s]`
	pass(t, fmt.Sprintf(crowd, "fan.latency.max < 2s, fan.connects == 1"), world.Files{})
	for _, never := range []string{"fan.latency.max < 100ms", "fan.av_offset < 1s"} {
		if run(t, fmt.Sprintf(crowd, never), world.Files{}).Passed() {
			t.Errorf("%s held", never)
		}
	}
}

func TestLinksDifferByDirectionAndFollowATrace(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "rate.csv")
	if err := os.WriteFile(trace, []byte("time,Mbps\n0,10\n6,0\n8,10\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	mustPass(t, fmt.Sprintf(`
duration: 12s
server: {max_sessions: 2}
model: {step_time: 100ms}
clients:
  traced: {link: {down: {trace: %q}}, script: [{at: 0s, do: connect}]}
  mute: {script: [{at: 0s, do: connect}, {at: 6s, do: link, up: {loss: 100%%}}, {at: 2s, do: tap, key: w, every: 4100ms, times: 2}]}
expect:
  - traced.freezes == 0 during 0s..6s
  - traced.longest_freeze >= 1.9s
  - traced.fps > 14 during 10s..12s
  - server.model_busy > 25%%
  - mute.latency.count == 1
  - mute.presses_unseen == 1
  - mute.frames_shown > 0 during 6.1s..6.5s
`, trace))
}

func TestOnlyRefusedPressesAreUnseen(t *testing.T) {
	mustPass(t, `
duration: 6s
fidelity: core
server: {max_buffered_events: 8}
clients: {player: {script: [{at: 0s, do: connect}, {at: 1s, do: keydown, key: w, every: 2ms, times: 10}]}}
expect: [player.errors == 2, player.presses_unseen == 2, player.latency.count == 8, server.input_to_display.count == 8]`)
}

func TestTheFirstKeyframeIsNoFreeze(t *testing.T) {
	mustPass(t, `
duration: 2s
model: {preset: self-forcing}
clients: {player: {link: {preset: lan}, script: [{at: 0s, do: connect}]}}
expect: [player.freezes == 0, player.frames_shown > 15]`)
}
