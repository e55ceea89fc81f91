package world_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/base/quantile"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/fuzz"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/world"
)

type pageItem struct {
	S, E, Latency float64
	T             string
	Press, Bad    bool
	Stops         []struct {
		Stage string
		At    float64
	}
}

type pageData struct {
	Clients []struct {
		Name  string
		Lanes map[string][]pageItem
	}
	Slowest, Outages struct{ Entries []struct{ Item pageItem } }
	Failures         []struct {
		Client        int
		About, Outage *pageItem
	}
}

func readPage(t *testing.T, path string) (data pageData) {
	page, _ := os.ReadFile(path)
	if err := json.Unmarshal(regexp.MustCompile(`id="run">(.*)</script>`).FindSubmatch(page)[1], &data); err != nil {
		t.Error(err)
	}
	return data
}

const blackouts = `
seed: %d
duration: 20s
server: {resume_grace: 30s}
clients:
  player:
    link: {preset: lte}
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: tap, key: w, every: 330ms}
      - {at: 4s, do: link, down: {loss: 100%%}, every: 6s}
      - {at: 5s%dms, do: link, loss: 3%%, every: 6s}
      - {at: 13s, do: %s}
`

// The metrics, the timeline, the trace and the profile of one run must tell of the same presses.
func TestEveryOutputAgreesPressByPress(t *testing.T) {
	folder := t.TempDir()
	files := world.Files{HTML: filepath.Join(folder, "timeline.html"), Profile: filepath.Join(folder, "profile.jsonl")}
	var seen, unseen, profiled, staged, late int
	check := func(ctx context.Context, s *scenario.Scenario) (*outcome.Result, error) {
		_ = os.Remove(files.Profile)
		result, err := children.Run(ctx, world.Job{Name: "generated", Scenario: s, Files: files, KeepStory: true})
		if err != nil || len(result.Metrics) == 0 || t.Failed() {
			return &outcome.Result{}, err
		}
		var all []float64
		for _, client := range readPage(t, files.HTML).Clients {
			latencies := agreeOnClient(t, result, client.Name, client.Lanes)
			for _, input := range client.Lanes["Input"] {
				if input.Latency > 0 && len(input.Stops) >= 5 {
					staged++
				}
				if len(input.Stops) > 0 && strings.HasPrefix(input.Stops[len(input.Stops)-1].Stage, "That frame is lost") {
					late++
				}
			}
			all, unseen = append(all, latencies...), unseen+int(result.Metrics[client.Name+".presses_unseen"])
		}
		if seen += len(all); result.Metrics["server.input_to_display.count"] > 0 {
			for _, display := range displaysIn(t, files.Profile) {
				if i := slices.IndexFunc(all, func(ms float64) bool { return math.Abs(ms-1000*display.Seconds) < 0.01 }); i >= 0 {
					all, profiled = slices.Delete(all, i, i+1), profiled+1
				} else if !strings.Contains(string(s.Marshal()), "displayed") { // which a script may make up
					t.Errorf("the profile has a latency of %v s, and the timeline does not", display.Seconds)
				}
			}
		}
		if t.Failed() {
			t.Logf("%s", s.Marshal())
		}
		return &outcome.Result{}, nil
	}
	for fidelity, runs := range map[scenario.Fidelity]int{scenario.Core: 30, scenario.Full: 3} {
		if _, err := fuzz.Run(t.Context(), fuzz.Options{Seed: 1, Runs: runs, Workers: 1, Fidelity: fidelity, Run: check}); err != nil {
			t.Fatal(err)
		}
	}
	// The fuzzer seldom loses just the frame that answers a press.
	for seed := range 4 {
		s, err := scenario.Parse("f", fmt.Appendf(nil, blackouts, seed, 700+400*seed, []string{"pli", "reload"}[seed%2]))
		if err == nil {
			_, err = check(t.Context(), s)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if late < 3 || seen < 200 || unseen < 20 || profiled < seen/2 || staged < seen*3/4 {
		t.Errorf("too little was compared: %d presses seen, %d unseen, %d profiled, %d staged and %d late", seen, unseen, profiled, staged, late)
	}
}

// agreeOnClient returns the timeline's latencies, in milliseconds.
func agreeOnClient(t *testing.T, result *outcome.Result, name string, lanes map[string][]pageItem) (latencies []float64) {
	var told []float64
	for _, event := range result.Story {
		if _, after, found := strings.Cut(event.Text, " after "); found && event.Who == name && strings.HasPrefix(event.Text, "sees ") {
			latency, _ := time.ParseDuration(after)
			told = append(told, float64(latency.Milliseconds()))
		}
	}
	figures := map[string]float64{"presses_unseen": 0, "freezes": 0}
	for _, input := range lanes["Input"] {
		if input.Bad {
			figures["presses_unseen"]++
		}
		if input.Latency == 0 {
			continue
		}
		latencies = append(latencies, input.Latency)
		if math.Abs(input.Stops[len(input.Stops)-1].At-input.S-input.Latency) > 0.01 {
			t.Errorf("the stages of %s do not lead from the press to its frame: %+v", name, input)
		}
	}
	// The story leaves out a press that was in doubt when its frame came.
	for _, latency := range latencies {
		if len(told) > 0 && math.Abs(latency-told[0]) <= 0.501 {
			told = told[1:]
		}
	}
	if len(told) > 0 {
		t.Errorf("the timeline gives %s the latencies %v, and lacks the trace's %v", name, latencies, told)
	}
	figures["latency.count"] = float64(len(latencies))
	for metric, share := range map[string]float64{"min": 0, "p50": 0.5, "p90": 0.9, "max": 1} {
		if len(latencies) > 0 {
			figures["latency."+metric] = quantile.Of(slices.Sorted(slices.Values(latencies)), share) / 1000
		}
	}
	for _, outage := range lanes["No picture"] {
		if outage.Bad {
			figures["freezes"]++
		}
	}
	for metric, value := range figures {
		if want := result.Metrics[name+"."+metric]; math.Abs(value-want) > 2e-5 {
			t.Errorf("%s.%s is %v, and the timeline gives %v", name, metric, want, value)
		}
	}
	return latencies
}

func TestTheTimelineExplainsOutagesAndFailures(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline.html")
	result := run(t, `
duration: 30s
server: {max_sessions: 2, resume_grace: 30s}
model: {step_time: 200ms, faults: [{step: 30, stall: 2s}]}
clients:
  calm: {script: [{at: 0s, do: connect}, {at: 5s, do: disconnect}]}
  player:
    script:
      - {at: 0s, do: connect}
      - {at: 2s, do: tap, key: w, every: 1130ms}
      - {at: 8s, do: link, loss: 100%}
      - {at: 13s, do: link, loss: 0%}
      - {at: 13s, do: reload}
expect: [player.latency.max <= 1s]
`, world.Files{HTML: path})
	page := readPage(t, path)
	agreeOnClient(t, result, "player", page.Clients[1].Lanes)
	slowest := page.Slowest.Entries[0].Item
	if failure := page.Failures[0]; failure.Client != 1 || failure.About == nil || failure.About.S != slowest.S ||
		math.Abs(slowest.Latency-1000*result.Metrics["player.latency.max"]) > 0.01 {
		t.Errorf("the failure points at %+v, and the slowest press is %+v", failure, slowest)
	}
	labels := fmt.Sprint(page.Outages.Entries)
	for _, want := range []string{`no video for 5\d\d\d ms: a freeze of \d+ ms \(\d+ lost packets\), then a reload`, `freeze for \d+ ms: step 30 took 2200 ms`, `ms: start-up`} {
		if !regexp.MustCompile(want).MatchString(labels) {
			t.Errorf("no outage is labelled %q in %s", want, labels)
		}
	}
}
