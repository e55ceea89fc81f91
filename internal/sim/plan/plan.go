// Package plan finds how many players a server carries within some limits, and with which settings.
package plan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/sweep"
)

const (
	// crowd is the name of the players in every trial.
	crowd = "player"
	// arrivals is how long all players take to arrive, at most.
	arrivals = 2 * time.Second
	// realTime is the share of the model's frame rate that each player must get.
	realTime = 0.985
)

// Question is what to plan for.
type Question struct {
	// Scenario has the model and the server. Each player is a copy of its first client that presses a key.
	Scenario *scenario.Scenario
	// Limits must hold for every player. With none, that client's expectations do.
	Limits []scenario.Expectation
	// Policies and Margins are tried, and of equals the earlier wins.
	Policies []input.Policy
	Margins  []float64
	// Headroom is the share that is added to the model's times.
	Headroom          float64
	Seeds, MaxPlayers int

	// Run runs up to Jobs scenarios at once, and Progress is told of each number of players.
	Run      sweep.Runner
	Jobs     int
	Progress func(players int, fidelity scenario.Fidelity)
}

// Setting is one way to run the server.
type Setting struct {
	Policy input.Policy
	Margin float64
}

func (s Setting) String() string {
	return fmt.Sprintf("input_policy %s, playout_margin %v", s.Policy, s.Margin)
}

// attempt names a trial.
type attempt struct {
	Players int
	Setting
	Fidelity scenario.Fidelity
}

// Trial is some players under one setting, with each seed.
type Trial struct {
	attempt
	Runs     sweep.Runs
	scenario *scenario.Scenario
}

// planner keeps the trials that it has made, and the first error.
type planner struct {
	Question
	ctx    context.Context //nolint:containedctx // A planner lasts for one call.
	base   *scenario.Scenario
	trials map[attempt]*Trial
	err    error
}

// prepare makes the scenario that every trial changes.
func (p *planner) prepare() (err error) {
	s := *p.Scenario
	first := slices.IndexFunc(s.Clients, scenario.Client.Presses)
	if first < 0 {
		return errors.New("no client presses a key, so there is no latency to plan for; add a line like {at: 2s, do: tap, key: w, every: 1130ms}")
	}
	player := s.Clients[first]
	limits := slices.Clone(p.Limits)
	if len(limits) == 0 {
		limits = slices.DeleteFunc(slices.Clone(s.Expect), func(e scenario.Expectation) bool { return e.Subject != player.Name || e.OtherSubject != "" })
	}
	for i := range limits {
		for _, subject := range []*string{&limits[i].Subject, &limits[i].OtherSubject} {
			if *subject == player.Name {
				*subject = crowd
			}
		}
	}
	if !slices.ContainsFunc(limits, func(e scenario.Expectation) bool { return e.Metric.Name == "fps" }) {
		limits = append(limits, keepsUp(&s, &player))
	}
	player.Name, player.Copies, player.Stagger, player.MeanGap, player.Stay, player.Visitor = crowd, 1, 0, 0, 0, ""
	s.Clients, s.Expect = []scenario.Client{player}, nil
	s.Server.MaxWaiting, s.Server.Script, s.Server.Profile = 0, nil, ""
	slow := func(d time.Duration) time.Duration { return time.Duration(float64(d) * (1 + p.Headroom)) }
	m := &s.Model
	m.StepTime, m.StepJitter, m.AfterTime, m.StepTimes = slow(m.StepTime), slow(m.StepJitter), slow(m.AfterTime), slices.Clone(m.StepTimes)
	for i, took := range m.StepTimes {
		m.StepTimes[i] = slow(took)
	}
	if m.BatchTime != nil {
		m.BatchTime = new(slow(*m.BatchTime))
	}
	p.base, err = s.Limited(limits)
	return err
}

// keepsUp is the limit that a model slower than real time misses, however low its latency.
func keepsUp(s *scenario.Scenario, player *scenario.Client) scenario.Expectation {
	var start time.Duration
	for action := range player.Timeline(s.Duration) {
		start = action.At
		break
	}
	fps, _ := scenario.FindMetric(crowd, "fps")
	// Newcomers disturb each other for a few seconds, until their steps have spread out.
	settling := max((s.Duration-start)/4, min((s.Duration-start)/2, 10*time.Second))
	steady := scenario.Span{Start: (start + settling).Truncate(time.Millisecond), End: s.Duration}
	// In a short run, one short freeze must not decide the answer.
	least := min(s.Model.FPS.Float()*realTime, s.Model.FPS.Float()-max(float64(s.Model.Frames)/2, 1)/steady.Length().Seconds())
	return scenario.Expectation{Subject: crowd, Metric: fps, Op: ">=", Value: max(math.Floor(least*100)/100, 0), During: steady}
}

// try makes a trial, unless it has been made. After an error it returns one that has no runs.
func (p *planner) try(a attempt) *Trial {
	if trial := p.trials[a]; trial != nil {
		return trial
	}
	s := *p.base
	s.Fidelity, s.Clients = a.Fidelity, slices.Clone(s.Clients)
	s.Clients[0].Copies = a.Players
	s.Server.MaxSessions, s.Server.InputPolicy, s.Server.PlayoutMargin = a.Players, a.Policy, a.Margin
	if a.Fidelity == scenario.Core {
		s.Model.Size = media.Size{Width: 16, Height: 16} // which changes nothing there but the cost
	}
	trial := &Trial{attempt: a, scenario: &s}
	if p.err != nil {
		return trial
	}
	p.Progress(a.Players, a.Fidelity)
	// Players who arrive together compete for the model most. The golden ratio spreads the other seeds' gaps evenly.
	points := make([]sweep.Point, p.Seeds)
	for i := range points {
		seeded := s
		_, share := math.Modf(float64(i) * math.Phi)
		seeded.Seed, seeded.Clients = s.Seed+uint64(i), slices.Clone(s.Clients)
		seeded.Clients[0].Stagger = time.Duration(share * float64(arrivals) / float64(a.Players)).Round(time.Millisecond)
		points[i].Scenario = &seeded
	}
	table, err := (&sweep.Sweep{Points: points, Seeds: 1}).Run(p.ctx, p.Jobs, p.Run)
	if p.err = err; err != nil {
		return trial
	}
	trial.Runs, p.trials[a] = slices.Concat(table.Results...), trial
	if verdict, reasons, seed := trial.Runs.Verdict(); verdict == sweep.Broken {
		p.err = fmt.Errorf("with %d players, %v and seed %d: %s", a.Players, a.Setting, seed, reasons[0])
	}
	return trial
}

// Passed reports whether the limits held with every seed.
func (t *Trial) Passed() bool {
	verdict, _, _ := t.Runs.Verdict()
	return len(t.Runs) > 0 && verdict == sweep.OK
}

func column(name string) sweep.Column {
	subject, metric, _ := scenario.SplitMetric(name)
	if subject == "" {
		subject = crowd
	}
	return sweep.Column{Subject: subject, Metric: metric}
}

// worst returns a metric of the worst-served player with the worst seed.
func (t *Trial) worst(name string) float64 {
	c := column(name)
	if c.LessIsWorse() {
		return t.Runs.Spread(c).Low
	}
	return t.Runs.Spread(c).High
}

func (t *Trial) brief(name string) string { return column(name).Unit.Brief(t.worst(name)) }
