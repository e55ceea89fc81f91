package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var sameScenario = cmp.Options{cmpopts.IgnoreUnexported(Scenario{}, Client{}), cmpopts.EquateEmpty()}

func mustParse(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return s
}

func requireRoundTrip(t testing.TB, s *Scenario) {
	t.Helper()
	if diff := cmp.Diff(s, mustParse(t, string(s.Marshal())), sameScenario); diff != "" {
		t.Fatalf("written as\n%s\nit reads back differently:\n%s", s.Marshal(), diff)
	}
}

func TestReferenceScenariosRoundTrip(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(needs.Reference("scenarios"), "*.yaml"))
	if len(paths) == 0 {
		t.Fatal("no scenarios found")
	}
	for _, path := range paths {
		s, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		requireRoundTrip(t, s)
	}
}

const everything = `
description: "Uses: everything"
seed: 0
duration: 30s
fidelity: core
server:
  max_waiting: 2
  input_policy: eager
  timer_lateness: 40us
  workers: 2
  script: [{at: 29s, do: shutdown}, {at: 9s, do: crash, down: 2s, worker: 1}]
model:
  preset: self-forcing
  fps: 30000/1001
  input_frames: 6
  batch_time: 0s
  audio: {}
  keys: [w, s, mouse_left, ","]
  opposed: [[w, s]]
  controls: [{name: guidance, kind: number, default: 2, max: 9}, {name: sky, kind: choice, choices: [day, night]}]
  faults: [{step: 0, error: out of memory}]
clients:
  player:
    seed: 0
    transport: websocket
    visitor: ann
    link: {preset: lte, loss: 3%, rate: 4Mbit}
    script:
      - {at: 0s, do: connect, inputs: {prompt: "a, b"}}
      - {at: 1s, do: tap, key: w, hold: 0s, every: 2s, times: 3}
      - {at: 2s, do: event, id: storm, state: hold}
      - {at: 3s, do: send, text: '{"type": 1}', bytes: 70000}
      - {at: 4s, do: gamepad, left_x: -0.5, stop: true}
      - {at: 5s, do: link, loss: 0%}
      - {at: 6s, do: link, preset: bad-lte}
      - {at: 7s, do: wheel, dy: -1}
      - {at: 7s, do: point, x: 0.5, y: 0}
      - {at: 7s, do: set, name: guidance, value: 5}
      - {at: 7s, do: prompt, text: a storm}
      - {at: 8s, do: reset, seed: 7}
  crowd:
    copies: 2
    stagger: 1s
    script: [{at: 1s, do: watch, of: player}]
expect:
  - player.latency.p90 <= 1.25s
  - crowd.bitrate > 480kbit
  - crowd-2.errors != 1
  - server.steps == 4
`

func TestHowPeopleWriteItMakesNoDifference(t *testing.T) {
	loose := strings.NewReplacer(
		"\n", "\r\n", "40us", "40 µs", "4Mbit", "4 Mbps", "3%", "3 %", "30000/1001", "29.97", "eager", "Eager", "core", "CORE",
		"do: tap", "Do: TAP", "of: player", "of: Player", "player.latency.p90 <= 1.25s", "Player.Latency.P90≤1250 ms",
		"480kbit", "480000", "server.steps", "SERVER.steps", "bad-lte", "Bad LTE",
	).Replace(everything)
	if diff := cmp.Diff(mustParse(t, everything), mustParse(t, "\ufeff"+loose), sameScenario); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheLineAndTheCure(t *testing.T) {
	const head = "duration: 1s\nclients:\n  p:\n    script:\n      - {at: 0s, do: connect}\n"
	line := func(text string) string { return head + "      - " + text }
	expect := func(text string) string { return head + "expect: [" + text + "]" }
	cases := [][3]string{
		{"seed: 2", ":1:", "duration: 30s"},
		{"seed: 2\nduration: 25h", ":2:", "limit of 24h"},
		{"version: 2\nnew_key: 1", ":1:", "not version 2"},
		{head + "model: {size: 5000x8}", ":6:", "4096"},
		{head + "model:\n  fps: 8\n  frames: 1025", ":8:", "1024"},
		{head + "model:\n  fps: 8\n  frames: 0", ":8:", "frames"},
		{head + "server: {input_policy: eagre}", ":6:", "eager"},
		{head + "  server: {}", ":6:", "any name but"},
		{head + "  P: {}", ":6:", "two clients"},
		{head + "  q: {copies: 1000}", ":6:", "limit of 1000 simulated clients"},
		{head + "    link: {loss: 0.03}", ":6:", "no % sign"},
		{head + "    link: {loss: 101%}", ":6:", "0% to 100%"},
		{head + "    link: {rate: 4000}", ":6:", "with a unit"},
		{head + "    link: {rate: 4MB/s}", ":6:", "may mean bytes"},
		{head + "    link: {delay: -1ms}", ":6:", "negative"},
		{line("{at: 1s, do: keydwn, key: w}"), ":6:", `did you mean "keydown"`},
		{line("{at: 1s, do: tap, hold: 1s}"), ":6:", "tap needs key"},
		{line("{at: 1s, do: keydown, key: w, hold: 1s}"), ":6:", `keydown does not take "hold"`},
		{line("{at: 1s, do: tap, key: “w”}"), ":6:", "curly quotes"},
		{line("{at: 1s, do: set, value: 5}"), ":6:", "set needs name"},
		{line("{at: 1s, do: reset, seed: 4294967296}"), ":6:", "up to 4294967295"},
		{head + "server: {script: [{at: 1s, do: crash, worker: 1}]}", ":6:", "no worker 1"},
		{"recording: 3\nnew_key: 1", ":1:", "not version 3"},
		{line("{do: vanish}"), ":6:", `"at" is missing`},
		{line("{at: 1s, do: pli, times: 2}"), ":6:", `needs "every"`},
		{line("{at: 1s, do: pli, every: 1s, times: 0}"), ":6:", "at least 1"},
		{line("{at: 1s, do: pli, every: 0s}"), ":6:", "must be positive"},
		{line("{at: 0s, do: pli, every: 1ns}"), ":6:", "limit of 20000000 actions"},
		{line("{at: 1s, do: watch, of: q}"), ":6:", `unknown client "q"`},
		{expect("p.frames_shwn > 1"), ":6:", `did you mean "frames_shown"`},
		{expect("p.steps > 1"), ":6:", "did you mean server.steps"},
		{expect("q.errors > 1"), ":6:", `did you mean "p"`},
		{expect("p.errors = 1"), ":6:", "use one of =="},
		{expect("p.errors > 1s"), ":6:", "not a number"},
		{expect("p.latency.p50 < 300"), ":6:", "no unit"},
	}
	for _, c := range cases {
		_, err := Parse("f", []byte(c[0]))
		if err == nil || !strings.HasPrefix(err.Error(), "f"+c[1]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s\n got %v\nwant %s and %s", c[0], err, c[1], c[2])
		}
	}
}

func TestTooManyClientsAreRefusedBeforeTheyAreRead(t *testing.T) {
	text := []byte("duration: 1s\nclients:\n")
	for i := range MaxClients {
		text = fmt.Appendf(text, "  c%d: {}\n", i)
	}
	mustParse(t, string(text))
	_, err := Parse("f", append(text, "  last: {no_such_key: 1}"...))
	if want := "f:1003: clients: there are 1001, more than the limit of 1000 clients"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestALargeFilesSettingsAreRefusedBeforeItsScriptsAreRead(t *testing.T) {
	const line = "      - {at: 1s, do: pli}\n"
	script := "clients:\n  p:\n    script:\n" + strings.Repeat(line, largeFile/len(line)+1)
	load := func(text string) error {
		path := filepath.Join(t.TempDir(), "large.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(path)
		return err
	}
	if err := load(script + "duration: 1s"); err != nil {
		t.Error(err)
	}
	want := fmt.Sprintf(":%d: duration: 25h0m0s is longer than the limit", strings.Count(script, "\n")+2)
	if err := load(script + "      - @ not YAML\nduration: 25h"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestCrowdsAreSpelledOut(t *testing.T) {
	s := mustParse(t, everything)
	var got []string
	for _, client := range s.Everyone()[1:] {
		for action := range client.Timeline(s.Duration) {
			got = append(got, client.Name+" "+action.At.String())
		}
	}
	for _, expectation := range s.Expectations()[1:3] {
		got = append(got, expectation.String())
	}
	want := []string{"crowd-1 1s", "crowd-2 2s", "crowd-1.bitrate > 480kbit", "crowd-2.bitrate > 480kbit"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTimelineMergesRepeatsInOrder(t *testing.T) {
	s := mustParse(t, `
duration: 4s
clients:
  p:
    script:
      - {at: 1s, do: tap, key: w, hold: 1s, every: 1s, times: 2}
      - {at: 0s, do: pli, every: 2s}`)
	var got []string
	for action := range s.Clients[0].Timeline(s.Duration) {
		got = append(got, action.At.String()+" "+string(action.Do))
	}
	if want := "0s pli,1s keydown,2s keyup,2s keydown,2s pli,3s keyup"; strings.Join(got, ",") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestExpectationsCompare(t *testing.T) {
	for op, want := range map[string][3]bool{
		"==": {false, true, false}, "!=": {true, false, true}, "<": {true, false, false},
		"<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
	} {
		e := Expectation{Op: op, Value: 2}
		if got := [3]bool{e.Holds(1), e.Holds(2), e.Holds(3)}; got != want {
			t.Errorf("%s gave %v", op, got)
		}
	}
}

func TestAFileStaysValidAsLinesAreAppended(t *testing.T) {
	head := Default()
	head.Linger = time.Second
	head.Clients = []Client{NewClient("player", Action{Do: Connect})}
	long := strings.Repeat("some\nwords, {x}: ", 40)
	text := head.MarshalHead()
	for _, action := range []Action{
		{At: time.Second, Do: StepTook, Took: 5},
		{At: 2 * time.Second, Do: Send, Text: long},
		{At: 3 * time.Second, Do: StepTook, Took: 7, Error: "failed"},
	} {
		text = append(text, action.MarshalLine()...)
		if s := mustParse(t, string(text)); s.Duration != action.At+time.Second {
			t.Errorf("the duration is %v after a line at %v", s.Duration, action.At)
		}
	}
	want := Default()
	want.Duration = 4 * time.Second
	want.Clients = []Client{NewClient("player", Action{Do: Connect}, Action{At: 2 * time.Second, Do: Send, Text: long})}
	want.Model.StepTimes, want.Model.Faults = []time.Duration{5, 7}, []pattern.Fault{{Step: 1, Error: "failed"}}
	if diff := cmp.Diff(want, mustParse(t, string(text)), sameScenario); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Add("linger: 1s\nclients: {a: {script: [{at: 1s, do: step_took, took: 1ms}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse("f", []byte(text)); err == nil {
			requireRoundTrip(t, s)
			if err := checkOutline("f", []byte(text)); err != nil {
				t.Fatalf("a good file's outline was refused: %v", err)
			}
		} else if !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("the error names no file: %v", err)
		}
	})
}

func FuzzExpectation(f *testing.F) {
	for _, seed := range []string{"a.latency.p50 <= 1.25 s", "a.bitrate>2 Mbit/s", "server.steps != 4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Expectation
		if first.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := second.UnmarshalText([]byte(first.String())); err != nil || first != second {
			t.Fatalf("%q reads back as %q, %v", first, second, err)
		}
	})
}
