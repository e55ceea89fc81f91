package sweep

import (
	"context"
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
)

func prepare(settings []string, varied ...string) (*Sweep, error) {
	base, err := OnePlayer()
	s := &Sweep{Seeds: 2, Axes: make([]Axis, len(varied))}
	for i := 0; err == nil && i < len(varied); i++ {
		s.Axes[i], err = ParseAxis(varied[i])
	}
	if err == nil {
		s.Points, err = Grid(base, settings, s.Axes)
	}
	if err == nil {
		s.Columns, err = Columns(base, []string{"player.latency.p50", "Server.Steps"})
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
	s, err := prepare(nil, "model.step_time=100ms,300ms", "description=<a>,b")
	if err != nil {
		t.Fatal(err)
	}
	table, err := s.Run(t.Context(), 3, func(_ context.Context, s *scenario.Scenario) (*outcome.Result, error) {
		result := &outcome.Result{Metrics: map[string]float64{"server.steps": float64(s.Seed)}}
		if s.Description == "b" && s.Model.StepTime == 300*time.Millisecond {
			result.Failures = []outcome.Failure{{Rule: outcome.Crash}}
		} else {
			result.Metrics["player.latency.p50"] = s.Model.StepTime.Seconds()
		}
		return result, nil
	})
	var csv, text, plot strings.Builder
	if err != nil || table.WriteCSV(&csv) != nil || table.WriteText(&text) != nil || table.WritePlot(&plot) != nil {
		t.Fatal("the sweep or its output failed", err)
	}
	const want = `model.step_time,description,player.latency.p50,server.steps,checks
100ms,<a>,0.1,1.5,ok
300ms,<a>,0.3,1.5,ok
100ms,b,0.1,1.5,ok
300ms,b,,1.5,BROKEN
`
	if csv.String() != want || len(table.Broken()) != 2 {
		t.Errorf("got\n%s%q", &csv, table.Broken())
	}
	if !strings.Contains(text.String(), " "+strings.Repeat("█", barWidth/3)+" 100ms") {
		t.Errorf("no bar a third as long as the longest in\n%s", &text)
	}
	var svg struct {
		Legend []string `xml:"text"`
		Dots   []string `xml:"g>g>circle>title"`
	}
	if err := xml.Unmarshal([]byte(plot.String()), &svg); err != nil || svg.Legend[0] != "description = <a>" ||
		!slices.Equal(svg.Dots[:4], []string{"100ms", "300ms", "100ms", "1.5"}) {
		t.Errorf("the plot holds %q, %v", svg, err)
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
