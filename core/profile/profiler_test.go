package profile_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/profile"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

const ms = time.Millisecond

func open(t testing.TB, path string) *profile.Profiler {
	t.Helper()
	p, err := profile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	p.Log = slog.New(slog.DiscardHandler)
	return p
}

// finish closes a profiler and returns what it wrote.
func finish(t testing.TB, p *profile.Profiler, path string) []record {
	t.Helper()
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	lines, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, lines)
}

// story profiles one session, and returns its records of each phase.
func story(t *testing.T, notes ...session.Note) map[string][]record {
	t.Helper()
	path := filepath.Join(t.TempDir(), "profile.jsonl")
	p := open(t, path)
	p.Observe(&session.Note{Kind: session.Placed, Origin: time.Unix(5, 0)})
	for _, note := range notes {
		p.Observe(&note)
	}
	phases := map[string][]record{}
	for _, r := range finish(t, p, path) {
		phases[r["phase"].(string)] = append(phases[r["phase"].(string)], r)
	}
	return phases
}

func key(seq uint32, at time.Duration) []input.Event {
	return []input.Event{{Kind: input.KeyDown, Key: "w", Seq: seq, At: at}}
}

func wantField(t *testing.T, records []record, field string, want ...any) {
	t.Helper()
	var got []any
	for _, r := range records {
		got = append(got, r[field])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", field, diff)
	}
}

func TestDisplayIsSplitIntoStagesThatAddUp(t *testing.T) {
	seen := session.Note{Kind: session.Displayed, At: 1400 * ms, Display: session.Display{Seq: 7, Latency: 1200 * ms, Decode: 15 * ms}}
	early, unknown := seen, seen
	early.At, unknown.Display.Seq = 1060*ms, 7+4096
	got := story(t,
		session.Note{Kind: session.Stepping, At: 750 * ms, Arrivals: key(7, 100*ms)},
		session.Note{Kind: session.Stepped, At: 1050 * ms},
		early,
		session.Note{Kind: session.Played, At: 1100 * ms, Delivered: true},
		session.Note{Kind: session.Played, At: 1225 * ms, Index: 2, Delivered: true, Reflects: key(7, 100*ms)},
		unknown, seen, seen)
	wantField(t, got["input_to_ui_step"], "duration_s", 0.65)
	wantField(t, got["input_to_window_write"], "duration_s", 1.0)
	wantField(t, got["input_to_display"], "duration_s", 1.2)
	wantField(t, got["input_to_display"], "time_ns", 6.4e9)
	wantField(t, got["input_to_display"], "stages",
		record{"window_wait_s": 0.65, "step_s": 0.3, "playout_queue_s": 0.175, "encode_network_s": 0.06, "decode_display_s": 0.015})
	wantField(t, got["profile_summary"], "metric", "input_to_ui_step_s", "input_to_window_write_s", "input_to_display_s")
}

func TestAFrameThatLeavesDuringItsStepEndsThatStage(t *testing.T) {
	got := story(t,
		session.Note{Kind: session.Stepping, At: 100 * ms, Arrivals: key(1, 0)},
		session.Note{Kind: session.Played, At: 120 * ms, Delivered: true, Reflects: key(1, 0)},
		session.Note{Kind: session.Stepped, At: 400 * ms},
		session.Note{Kind: session.Displayed, At: 500 * ms, Display: session.Display{Seq: 1, Latency: 150 * ms}})
	wantField(t, got["input_to_display"], "stages",
		record{"window_wait_s": 0.1, "step_s": 0.02, "playout_queue_s": 0.0, "encode_network_s": 0.03, "decode_display_s": 0.0})
}

func TestAWriteLeavesALaterStepsClaimsWaiting(t *testing.T) {
	got := story(t,
		session.Note{Kind: session.Stepping, At: 100 * ms, Step: 0, Arrivals: key(1, 0)},
		session.Note{Kind: session.Stepping, At: 200 * ms, Step: 1, Arrivals: key(2, 150*ms)},
		session.Note{Kind: session.Played, At: 250 * ms, Step: 0, Delivered: true},
		session.Note{Kind: session.Played, At: 450 * ms, Step: 1, Delivered: true})
	wantField(t, got["input_to_window_write"], "duration_s", 0.25, 0.3)
	wantField(t, got["input_to_window_write"], "presented_ui_step", 0.0, 1.0)
}

func TestAWriteWithNoViewerFinalizesNothing(t *testing.T) {
	got := story(t,
		session.Note{Kind: session.Stepping, At: 100 * ms, Arrivals: key(1, 0)},
		session.Note{Kind: session.Played, At: 200 * ms},
		session.Note{Kind: session.Played, At: 260 * ms, Index: 1})
	wantField(t, got["input_to_window_write"], "duration_s")
	wantField(t, got["profile_summary"], "count", 1.0, 0.0)
	wantField(t, got["profile_summary"], "undelivered_writes", nil, 1.0)
}

func TestOverlappingSessionsEachComeOutInOnePiece(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		folder := t.TempDir()
		path := filepath.Join(folder, "profile.jsonl")
		p := open(t, path)
		// Each session's inputs are stamped with its number, and it has a clock of its own.
		var running []int
		inputs := map[float64]int{}
		for step := range rapid.IntRange(1, 40).Draw(r, "steps") {
			if len(running) == 0 || rapid.IntRange(0, 3).Draw(r, "begin") == 0 {
				running, inputs[float64(step)] = append(running, step), 0
				p.Observe(&session.Note{Kind: session.Placed, Session: step, Origin: time.Unix(int64(step), 0)})
				continue
			}
			i := rapid.IntRange(0, len(running)-1).Draw(r, "session")
			id, count := running[i], rapid.SampledFrom([]int{0, 0, 0, 1, 1, 1, 2, 2, 3, 150}).Draw(r, "inputs")
			if count == 0 {
				running = slices.Delete(running, i, i+1)
				p.Observe(&session.Note{Kind: session.Closed, Session: id, At: time.Second})
				continue
			}
			inputs[float64(id)] += count
			p.Observe(&session.Note{Kind: session.Stepping, Session: id, At: ms, Arrivals: slices.Repeat(key(0, time.Duration(id)*time.Microsecond), count)})
			p.Observe(&session.Note{Kind: session.Played, Session: id, At: ms, Delivered: true})
		}
		records := finish(t, p, path)
		for len(records) > 0 {
			id := records[0]["runtime_settings"].(record)["session"].(float64)
			count := inputs[id]
			if records[0]["input_timestamp_origin_ns"] != id*1e9 || records[2*count+2]["count"] != float64(count) ||
				slices.ContainsFunc(records[1:1+2*count], func(r record) bool { return r["input_timestamp_us"] != id }) {
				r.Fatalf("session %v is not in one piece: %v", id, records)
			}
			records = records[2*count+3:]
			delete(inputs, id)
		}
		if files, _ := os.ReadDir(folder); len(inputs) > 0 || len(files) != 1 {
			r.Fatalf("sessions %v are missing, and the folder holds %v", inputs, files)
		}
	})
}

func TestTimeGoingBackEndsOnlyThatSegment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile.jsonl")
	p := open(t, path)
	for id, playedAt := range []time.Duration{90 * ms, 110 * ms} {
		p.Observe(&session.Note{Kind: session.Placed, Session: id, Origin: time.Unix(1, 0)})
		p.Observe(&session.Note{Kind: session.Stepping, Session: id, At: 100 * ms, Arrivals: key(1, 0)})
		p.Observe(&session.Note{Kind: session.Played, Session: id, At: playedAt, Delivered: true})
	}
	if err := p.Close(); err == nil || !strings.Contains(err.Error(), "went back by 10ms") {
		t.Errorf("Close returned %v", err)
	}
	if lines, _ := os.ReadFile(path); strings.Count(string(lines), `"phase":"input_to_window_write"`) != 1 {
		t.Errorf("want one write in:\n%s", lines)
	}
}

func TestAnOldProfileLastsUntilTheFirstSession(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile.jsonl")
	if err := os.WriteFile(path, []byte(strings.Repeat("{}\n", 1000)), 0o644); err != nil {
		t.Fatal(err)
	}
	if records := finish(t, open(t, path), path); len(records) != 1000 {
		t.Errorf("a run with no session left %d records", len(records))
	}
	p := open(t, path)
	p.Observe(&session.Note{Kind: session.Waiting, Session: 1})
	p.Observe(&session.Note{Kind: session.Closed, Session: 1})
	p.Observe(&session.Note{Kind: session.Placed, Session: 2, Origin: time.Unix(1, 0)})
	wantField(t, finish(t, p, path), "phase", "session_started", "profile_summary", "profile_summary")
}

func TestBadPathsAreRefusedAndNothingChanges(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{
		os.WriteFile("trace", []byte("kept"), 0o644), os.Link("trace", "hard"), os.Symlink("trace", "soft"),
		os.Symlink("future", "dangling"), os.Mkdir("folder", 0o755), os.Symlink("folder", "alias"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	listing := func() string {
		names, _ := filepath.Glob("*")
		inner, _ := filepath.Glob("folder/*")
		text, _ := os.ReadFile("trace")
		return fmt.Sprintf("%v %v %s", names, inner, text)
	}
	before := listing()
	for _, c := range [][3]string{
		{"trace", "./trace", "also used"}, {"hard", "trace", "also used"}, {"soft", "trace", "also used"},
		{"dangling", "future", "also used"}, {"future", "dangling", "also used"},
		{"folder/new", "alias/new", "also used"}, {"out", "out/recordings", "also used"},
		{"folder", "", "is a folder"}, {"missing/profile", "", "its folder exists"}, {"trace/profile", "", "cannot be written"},
	} {
		if _, err := profile.Open(c[0], "", c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s beside %q gave %v", c[0], c[1], err)
		}
		if after := listing(); after != before {
			t.Fatalf("refusing %s changed %s to %s", c[0], before, after)
		}
	}
	p, err := profile.Open("folder/profile", "folder", "trace", "")
	if err != nil || p.Close() != nil {
		t.Errorf("a profile inside an output folder gave %v", err)
	}
}

func TestARemakeClaimsOnlyItsNewInputsAndWritesWithItsFirstFrame(t *testing.T) {
	first := key(1, 0)
	phases := story(t,
		session.Note{Kind: session.Stepping, At: 100 * ms, Arrivals: first},
		session.Note{Kind: session.Stepping, At: 400 * ms, Remade: 1, Arrivals: append(first, key(2, 350*ms)...)},
		session.Note{Kind: session.Played, At: 450 * ms, Delivered: true},
		session.Note{Kind: session.Played, At: 700 * ms, Delivered: true, Index: 4, Remade: 1},
	)
	wantField(t, phases["input_to_ui_step"], "duration_s", 0.1, 0.05)
	wantField(t, phases["input_to_window_write"], "duration_s", 0.45, 0.35)
}
