package sweep

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

func prepare(settings []string, varied ...string) (*Sweep, error) {
	base, err := OnePlayer()
	limits, _ := scenario.ParseLimits([]string{"latency.p50 <= 200ms"})
	s := &Sweep{Seeds: 2, Axes: make([]Axis, len(varied))}
	for i := 0; err == nil && i < len(varied); i++ {
		s.Axes[i], err = ParseAxis(varied[i])
	}
	if err == nil {
		s.Points, err = Grid(base, settings, s.Axes, limits)
	}
	if err == nil {
		s.Columns, err = Columns(base, []string{"player.latency.p50", "Server.Steps"}, nil)
	}
	return s, err
}

func TestKeysChangePresetsInAnyOrder(t *testing.T) {
	s, err := prepare([]string{"model.step_time=500 ms", "link.loss=7%"}, "model.preset=omnidreams", "link.preset=lan,lte")
	if err != nil {
		t.Fatal(err)
	}
	lan, lte := s.Points[0].Scenario, s.Points[1].Scenario
	if lte.Model.Size.Width != 1280 || lte.Model.StepTime != 500*time.Millisecond {
		t.Errorf("the model is %+v", lte.Model)
	}
	if a, b := lan.Clients[0].Link, lte.Clients[0].Link; a.Loss != 7 || b.Loss != 7 || a.Delay >= b.Delay {
		t.Errorf("the links are %+v and %+v", a, b)
	}
}

func TestWrongSweepsAreExplained(t *testing.T) {
	for varied, want := range map[string]string{
		"model.step_tim=1s":       `did you mean "step_time"`,
		"model.step_time=300,500": "300 has no unit",
		"model.step_time=1s,,2s":  "not a key with values",
		"model.frames":            "not a key with values",
		"model.frames=4,0":        "with model.frames=0",
		"link.preset=5g":          "bad-lte",
	} {
		if _, err := prepare(nil, varied); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", varied, err)
		}
	}
}

func TestResultsAreAveragedAndShown(t *testing.T) {
	s, err := prepare(nil, "model.step_time=100ms,300ms", "description==1+1,<b>")
	if err != nil {
		t.Fatal(err)
	}
	table, err := s.Run(t.Context(), 3, func(_ context.Context, s *scenario.Scenario) (*outcome.Result, error) {
		result := &outcome.Result{Metrics: map[string]float64{"server.steps": float64(s.Seed)}}
		if s.Description == "<b>" && s.Model.StepTime == 300*time.Millisecond {
			result.Failures = []outcome.Failure{{Rule: outcome.Crash}}
		} else {
			result.Metrics["player.latency.p50"] = s.Model.StepTime.Seconds()
			if !s.Expect[0].Holds(s.Model.StepTime.Seconds()) {
				result.Failures = []outcome.Failure{{Rule: outcome.Expect, Subject: "player", Metric: "latency.p50"}}
			}
		}
		return result, nil
	})
	var csv, text, plot strings.Builder
	if err != nil || table.WriteCSV(&csv) != nil || table.WriteText(&text) != nil || table.WritePlot(&plot) != nil {
		t.Fatal("the sweep or its output failed", err)
	}
	const want = `model.step_time,description,player.latency.p50,server.steps,player.latency.p50.low,player.latency.p50.high,server.steps.low,server.steps.high,checks
100ms,'=1+1,0.1,1.5,0.1,0.1,1,2,ok
300ms,'=1+1,0.3,1.5,0.3,0.3,1,2,unmet
100ms,<b>,0.1,1.5,0.1,0.1,1,2,ok
300ms,<b>,,1.5,,,1,2,BROKEN
`
	if csv.String() != want || len(table.Faults(false)) != 1 || len(table.Faults(true)) != 2 {
		t.Errorf("got\n%s%q", &csv, table.Faults(true))
	}
	if !strings.Contains(text.String(), " "+strings.Repeat("█", barWidth/3)+" 100ms") {
		t.Errorf("no bar a third as long as the longest in\n%s", &text)
	}
	figure := table.Figure()
	latency, verdicts := figure.Charts[0], figure.Grid.Rows[0].Cells
	if points := latency.Series[0].Points; latency.Limits[0].Y != 0.2 || points[0].Failed || !points[1].Failed ||
		verdicts[0].Failed || verdicts[1].Text != "latency.p50" || !strings.HasPrefix(figure.Title, "2 of 4") {
		t.Errorf("the plot has %+v and %+v", latency, verdicts)
	}
}

func TestColumnsGiveTheWorstClient(t *testing.T) {
	s, err := scenario.Parse("f", []byte("duration: 1s\nclients: {a: {}, crowd: {copies: 2}}"))
	if err != nil {
		t.Fatal(err)
	}
	columns, err := Columns(s, []string{"latency.p50", "fps", "crowd.fps", "crowd-2.fps", "steps"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	runs := Runs{{Metrics: map[string]float64{
		"a.latency.p50": 1, "crowd-2.latency.p50": 3, "a.fps": 9, "crowd.fps": 12, "crowd-2.fps": 15, "server.steps": 7,
	}}}
	for i, want := range []float64{3, 9, 12, 15, 7} {
		if got := runs.Spread(columns[i]).Mean; got != want {
			t.Errorf("%s is %v, want %v", columns[i].FullName(), got, want)
		}
	}
}

func TestTheUsualColumnsShowABadRunAndAreTakenBackAsMetrics(t *testing.T) {
	s, err := OnePlayer()
	if err != nil {
		t.Fatal(err)
	}
	usual, _ := Columns(s, nil, nil)
	var headings []string
	for _, column := range usual {
		headings = append(headings, column.FullName())
	}
	for _, metric := range []string{"presses_unseen", "wait", "blank_time", "fps"} {
		if !slices.Contains(headings, "player."+metric) {
			t.Errorf("%s is missing from %q", metric, headings)
		}
	}
	if again, err := Columns(s, headings, nil); err != nil || !slices.Equal(again, usual) {
		t.Errorf("the headings give %v, %v", again, err)
	}
}

func FuzzParseAxis(f *testing.F) {
	f.Add("model.cache={sink: 1, window: 2},{sink: 3}")
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := ParseAxis(text)
		if err != nil {
			return
		}
		if again, err := ParseAxis(axis.Key + "=" + strings.Join(axis.Values, ",")); err != nil || len(axis.Values) == 0 || !slices.Equal(again.Values, axis.Values) {
			t.Errorf("%q reads back as %q, %v", axis, again, err)
		}
	})
}
