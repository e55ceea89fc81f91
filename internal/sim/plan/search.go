package plan

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/sweep"
)

const (
	// confirmations is how many of the best settings get a trial in full fidelity.
	confirmations = 3
	// plotted is how many numbers of players the page shows, at most.
	plotted = 8
)

// Answer is a finished plan.
type Answer struct {
	Question
	// Best is the most players that met the limits, under the best setting. It is nil if one player misses them.
	Best *Trial
	// Next has one player more, and failed. It is nil at MaxPlayers.
	Next *Trial
	// Choices are the best that each policy does with Best's players, in core fidelity.
	Choices []*Trial

	limits  []scenario.Expectation
	figures []titledTable
}

type titledTable struct {
	title string
	*sweep.Table
}

// Find searches in core fidelity, which is quick, and then holds the answer to the scenario's own fidelity.
func Find(ctx context.Context, question Question) (*Answer, error) {
	p := &planner{Question: question, ctx: ctx, trials: map[attempt]*Trial{}}
	if err := p.prepare(); err != nil {
		return nil, &BadQuestion{err}
	}
	players := most(p.estimate(), p.MaxPlayers, func(players int) bool {
		return slices.ContainsFunc(p.settings(), func(s Setting) bool { return p.try(attempt{players, s, scenario.Core}).Passed() })
	})
	if players > 0 {
		players = most(players, players, func(players int) bool { return p.confirm(players).Passed() })
	}
	a := &Answer{Question: question, limits: p.base.Expect}
	if players > 0 {
		a.Best = p.confirm(players)
	}
	if players < p.MaxPlayers {
		a.Next = p.confirm(players + 1)
	}
	shown := cmp.Or(a.Best, a.Next)
	for _, policy := range p.Policies {
		ranked := p.ranked(shown.Players)
		a.Choices = append(a.Choices, ranked[slices.IndexFunc(ranked, func(t *Trial) bool { return t.Policy == policy })])
	}
	a.figures = []titledTable{p.byPlayers(shown, a.Choices, cmp.Or(a.Next, a.Best).Players), p.byMargin(shown.Players)}
	return a, p.err
}

// BadQuestion means that the scenario and the limits do not fit together.
type BadQuestion struct{ error }

// estimate is the number of players whose steps fit into a chunk's playing time.
func (p *planner) estimate() int {
	m := &p.base.Model
	step := max(m.StepTime+m.StepJitter/2+m.AfterTime, 1)
	further := step
	if m.BatchTime != nil {
		further = max(*m.BatchTime+m.AfterTime, 1)
	}
	each := 1 + (m.FPS.Duration(int64(m.Frames))-step)/further
	return min(max(int(each), 1)*p.base.Server.Workers, p.MaxPlayers)
}

// most returns the largest number up to limit that passes, or 0. It strides out from a guess, and then bisects.
func most(guess, limit int, passes func(int) bool) int {
	good, bad := 0, limit+1
	for stride := 1; good < guess && guess < bad; stride *= 2 {
		if passes(guess) {
			good, guess = guess, min(guess+stride, limit)
		} else {
			bad, guess = guess, guess-stride
		}
	}
	return good + sort.Search(bad-good-1, func(i int) bool { return !passes(good + 1 + i) })
}

func (p *planner) settings() (all []Setting) {
	for _, policy := range p.Policies {
		for _, margin := range p.Margins {
			all = append(all, Setting{policy, margin})
		}
	}
	return all
}

// ranked returns each setting's trial in core fidelity, the best first.
func (p *planner) ranked(players int) (ranked []*Trial) {
	var rest []*Trial
	for _, setting := range p.settings() {
		rest = append(rest, p.try(attempt{players, setting, scenario.Core}))
	}
	for len(rest) > 0 {
		best := 0
		for i, trial := range rest {
			if trial.beats(rest[best]) {
				best = i
			}
		}
		ranked, rest = append(ranked, rest[best]), slices.Delete(rest, best, best+1)
	}
	return ranked
}

// beats prefers fewer missed limits, then fewer freezes, then lower latency. Small differences are ties.
func (t *Trial) beats(other *Trial) bool {
	if own, others := len(t.Runs.Missed()), len(other.Runs.Missed()); own != others {
		return own < others
	}
	if own, others := t.worst("freezes"), other.worst("freezes"); t.Passed() && math.Abs(own-others) > 1 {
		return own < others
	}
	return t.worst("latency.p90") < 0.98*other.worst("latency.p90")
}

// confirm returns the best setting that passes in the scenario's fidelity, or else the best that fails.
func (p *planner) confirm(players int) *Trial {
	ranked := p.ranked(players)
	var failed *Trial
	for _, trial := range ranked[:min(len(ranked), confirmations)] {
		if !trial.Passed() {
			return cmp.Or(failed, trial)
		}
		if trial = p.try(attempt{players, trial.Setting, p.base.Fidelity}); trial.Passed() {
			return trial
		}
		failed = cmp.Or(failed, trial)
	}
	return failed
}
