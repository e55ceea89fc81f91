package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAFileChangesTheOneThatItExtends(t *testing.T) {
	inFolder(t, map[string]string{
		"lib/rate.csv": "0s,1Mbit",
		"lib/base.yaml": `duration: 10s
model: {step_time: 100ms, frames: 4}
clients:
  player: {link: {delay: 50ms, loss: 1%, down: {trace: rate.csv}}, script: [{at: 0s, do: connect}]}
expect: [player.fps > 1]`,
		"middle.yaml": "extends: lib/base.yaml\nmodel: {frames: 8}\nclients: {Player: {link: {loss: 0%}}, other: {}}",
		"top.yaml":    "extends: middle.yaml\nduration: 20s\nclients: {player: {link: {up: {delay: 5ms}}}}",
	})
	s, err := Load("top.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// What a child process reads must not need the folder.
	if s, err = Parse("elsewhere/f", s.Marshal()); err != nil {
		t.Fatal(err)
	}
	ways := s.Clients[0].Link.Ways()
	if up, down := ways[0], ways[1]; up.Delay != 5*time.Millisecond || down.Delay != 50*time.Millisecond || up.Loss != 0 || up.Trace != "" || s.RateTrace(down.Trace) == nil {
		t.Errorf("the link is %+v", ways)
	}
	if s.Duration != 20*time.Second || s.Model.StepTime != 100*time.Millisecond || s.Model.Frames != 8 ||
		len(s.Clients) != 2 || len(s.Clients[0].Script) != 1 || len(s.Expect) != 1 {
		t.Errorf("got\n%s", s.Marshal())
	}
}

func TestBadChainsAreExplained(t *testing.T) {
	inFolder(t, map[string]string{
		"a.yaml": "extends: b.yaml", "b.yaml": "extends: ./a.yaml", "self.yaml": "extends: self.yaml", "lost.yaml": "\nextends: gone.yaml",
		"bad.yaml": "duration: 1s\n\nserver: {workers: 0}", "child.yaml": "extends: bad.yaml\nserver: {max_sessions: 2}",
		"traced.yaml": "duration: 1s\nclients:\n  p: {link: {trace: gone.csv}}",
	})
	for path, wants := range map[string][]string{
		"a.yaml": {"in a loop: a.yaml -> b.yaml -> a.yaml"}, "self.yaml": {"in a loop"}, "lost.yaml": {"lost.yaml:2", "gone.yaml"},
		"child.yaml": {"bad.yaml:3"}, "traced.yaml": {"traced.yaml:3", "gone.csv"},
	} {
		for _, want := range wants {
			if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: want %q, got %v", path, want, err)
			}
		}
	}
}

func TestRandomArrivalsHaveTheMeanGapAndFollowTheSeed(t *testing.T) {
	s, err := Parse("f", []byte("duration: 1h\nclients: {fan: {copies: 1000, mean_gap: 2s}}"))
	if err != nil {
		t.Fatal(err)
	}
	crowd, short := s.Everyone(), 0
	for i := range 999 {
		if crowd[i+1].delay-crowd[i].delay < 2*time.Second {
			short++
		}
	}
	// Of exponential gaps, 63% are shorter than their mean.
	if mean := crowd[999].delay / 999; (mean-2*time.Second).Abs() > 200*time.Millisecond || short < 580 || short > 680 {
		t.Errorf("the mean gap is %v, and %d are shorter than 2s", mean, short)
	}
	if s.Seed++; s.Everyone()[999].delay == crowd[999].delay {
		t.Error("another seed gave the same arrivals")
	}
}

func TestRangesAndComparisonsAreRead(t *testing.T) {
	for text, want := range map[string]string{
		"p.freezes==0 DURING 1.5s .. 1 min":     "p.freezes == 0 during 1.5s..1m0s",
		"p.fps >= q.fps during 0..2s":           "p.fps >= q.fps during 0s..2s",
		"server.model_busy < 0.8":               "server.model_busy < 80%",
		"p.freezes == 0 during 10..20s":         "10 has no unit",
		"p.freezes == 0 during 10s-20s":         "not a range",
		"p.freezes == 0 during 20s..10s":        "end after it starts",
		"p.freezes == 0 during 2m..3m":          "starts after the run",
		"p.first_frame < 1s during 1s..2s":      "takes no range",
		"p.frozen < q.freezes":                  "cannot be compared",
		"p.frozen < nobody.frozen":              `"nobody"`,
		"p.latency.p50 < q.latency.p51":         "did you mean",
		"p.latency.p50 < 1.5 s during 0s..10 s": "p.latency.p50 < 1.5s during 0s..10s",
	} {
		s, err := Parse("f", []byte("duration: 1m\nclients: {p: {}, q: {}}\nexpect: ['"+text+"']"))
		if err == nil && s.Expect[0].String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v, %v", text, want, s, err)
		}
	}
}

func TestSettingsWithNoEffectGetAWarning(t *testing.T) {
	for link, want := range map[string]string{
		"preset: lte": "link.loss, link.rate", "delay: 1s, loss: 100%": "", "up: {reorder: 1%}": "link.reorder", "burst: 1s": "without loss",
	} {
		s, err := Parse("f", []byte("duration: 1s\nfidelity: core\nclients: {p: {link: {"+link+"}}}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(s.Warnings(), "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: want %q, got %q", link, want, got)
		}
	}
}
