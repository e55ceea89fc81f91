package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

// watched is a puppet that can be lost.
type watched struct {
	*puppet
	lost chan error
}

func (w watched) Lost() <-chan error { return w.lost }

// watcher writes a replica's life in its puppet's journal.
type watcher struct{ *puppet }

func (watcher) Described(*model.Info) error { return nil }
func (w watcher) Warming(progress string)   { w.note("warming %s", progress) }
func (w watcher) Ready()                    { w.note("ready") }
func (w watcher) Stuck()                    { w.note("stuck") }
func (w watcher) Down(cause error)          { w.note("down %v", cause) }

// runReplica runs until ctx ends, and writes down how Run returned.
func runReplica(ctx context.Context, t *testing.T, m model.Model, p *puppet, warmupChunks int) *Replica {
	r := NewReplica(hostOf(t, m))
	r.WarmupChunks, r.Logger, r.Watcher = warmupChunks, slog.New(slog.DiscardHandler), watcher{p}
	go func() { p.note("returned %v", r.Run(ctx)) }()
	synctest.Wait()
	return r
}

func TestTheBackOffDoublesToItsBoundAndStartsOverAfterASteadyMinuteOrAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, lost := newPuppet(), make(chan error)
		r := runReplica(t.Context(), t, watched{p, lost}, p, 0)
		loseAfter := func(lived, pause time.Duration) {
			t.Helper()
			pass(lived)
			p.forget()
			lost <- nil
			pass(pause)
			p.want(t, "down ready", "0s down the model is gone", fmt.Sprint(pause, " ready"))
		}
		for _, pause := range []time.Duration{500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000} {
			loseAfter(time.Minute, pause*ms)
		}
		loseAfter(time.Minute+1, 500*ms)

		p.forget()
		lost <- errors.New("killed")
		pass(100 * ms)
		r.Reload()
		pass(100 * ms)
		r.Reload()
		pass(100 * ms)
		p.want(t, "down ready", "0s down killed", "100ms ready", "200ms down "+ErrReload.Error(), "200ms ready")
		loseAfter(0, 500*ms)
	})
}

func TestOnlyAWatchedModelIsLostByACallsErrorAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, cause := newPuppet(), fmt.Errorf("a crash: %w", model.ErrLost)
		if runReplica(t.Context(), t, p, p, 0).Lose(cause) {
			t.Error("a model that is not Watched was lost")
		}
		r := runReplica(t.Context(), t, watched{puppet: p}, p, 0)
		p.forget()
		if r.Lose(errors.New("out of memory")) || !r.Lose(cause) {
			t.Error("the wrong error counts as a loss")
		}
		pass(100 * ms)
		r.Lose(cause) // another call into the same process
		pass(time.Minute)
		p.want(t, "down ready", "0s down "+cause.Error(), "500ms ready")
	})
}

func TestAReplicaThatIsStoppedWhileDownLoadsNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, lost := newPuppet(), make(chan error)
		ctx, stop := context.WithCancel(t.Context())
		runReplica(ctx, t, watched{p, lost}, p, 0)
		p.forget()
		lost <- errors.New("killed")
		pass(100 * ms)
		stop()
		pass(time.Minute)
		p.want(t, "down describe returned", "0s down killed", "100ms returned <nil>")
	})
}

func TestAFirstLoadThatFailsSaysWhetherItsTimeRanOut(t *testing.T) {
	type load struct {
		run       func(context.Context) error
		stopAfter time.Duration
		want      string
	}
	eachCase(t, map[string]load{
		"it fails":      {fails(errors.New("no GPU")), time.Hour, `1s returned loading model "puppet": no GPU`},
		"it never ends": {waits, time.Hour, "30m0s returned loading and warm-up took longer than load_timeout, which is 30m0s"},
		"it is stopped": {waits, time.Minute, `1m0s returned loading model "puppet": context canceled`},
	}, func(t *testing.T, c load) {
		p := newPuppet()
		p.on["describe"], p.on["load"] = takes(time.Second), c.run
		ctx, stop := context.WithCancel(t.Context())
		runReplica(ctx, t, p, p, 0)
		pass(c.stopAfter)
		stop()
		p.want(t, "ready returned", c.want)
	})
}

func TestAModelIsStuckOnlyIfItIgnoresItsLimitForFiveSeconds(t *testing.T) {
	type call struct {
		took time.Duration
		want []string
	}
	eachCase(t, map[string]call{
		"late":  {34 * time.Second, nil},
		"stuck": {50 * time.Second, []string{"35s stuck", "50s ready"}},
	}, func(t *testing.T, c call) {
		p := newPuppet()
		p.on["after"] = takes(c.took)
		p.step = func(context.Context, *model.Step) (model.Chunk, error) { return model.Chunk{}, nil }
		player, err := runReplica(t.Context(), t, p, p, 0).Play(t.Context(), &p.info, nil, 0, input.Options{})
		wantError(t, err, "")
		p.forget()
		_, err = player.Step(t.Context(), ignore)
		wantError(t, err, "passed its time limit of 30s")
		pass(time.Minute)
		p.want(t, "stuck ready", c.want...)
	})
}

func TestAWarmUpMakesTheChunksAskedForAndSaysHowFarItIs(t *testing.T) {
	type warmUp struct {
		declared, configured int
		prepare              func(*puppet)
		want                 []string
	}
	needsText := func(p *puppet) {
		p.info.StartInputs = []model.StartInput{{Name: "story", Kind: model.TextInput, Required: true}}
	}
	refuses, failed := fails(errors.New("oops")), `returned warming up model "puppet": oops`
	settling := func(at string, chunk int) string {
		return fmt.Sprintf("%s warming chunk %d, until step times settle", at, chunk)
	}
	eachCase(t, map[string]warmUp{
		"the model's number":  {2, -1, nil, []string{"0s warming chunk 1 of 2", "100ms warming chunk 2 of 2", "200ms close 0", "200ms ready"}},
		"the operator's":      {2, 1, nil, []string{"0s warming chunk 1 of 1", "100ms close 0", "100ms ready"}},
		"the operator's none": {2, 0, nil, []string{"0s ready"}},
		"more than settling needs": {4, -1, nil, []string{
			"0s warming chunk 1 of 4", "100ms warming chunk 2 of 4", "200ms warming chunk 3 of 4", "300ms warming chunk 4 of 4", "400ms close 0", "400ms ready",
		}},
		"until it settles": {model.WarmUntilSettled, -1, nil, []string{settling("0s", 1), settling("100ms", 2), settling("200ms", 3), "300ms close 0", "300ms ready"}},
		"a short rollout": {9, -1, func(p *puppet) { p.rates = []timeline.Rate{p.info.Rate} },
			[]string{"0s warming chunk 1 of 9", "100ms close 0", "100ms ready"}},
		"compiling for minutes": {1, -1, func(p *puppet) { p.on["start"], p.on["after"] = takes(5*time.Minute), takes(5*time.Minute) },
			[]string{"5m0s warming chunk 1 of 1", "10m0.1s close 0", "10m0.1s ready"}},
		"a failed step":          {2, -1, func(p *puppet) { p.on["after"] = refuses }, []string{"0s warming chunk 1 of 2", "100ms close 0", "100ms " + failed}},
		"a failed start":         {2, -1, func(p *puppet) { p.on["start"] = refuses }, []string{"0s " + failed}},
		"made-up inputs refused": {2, -1, func(p *puppet) { needsText(p); p.on["start"] = refuses }, []string{"0s ready"}},
		"made-up inputs, and no end": {2, -1, func(p *puppet) { needsText(p); p.on["load"], p.on["start"] = takes(time.Second), waits },
			[]string{"30m0s returned loading and warm-up took longer than load_timeout, which is 30m0s"}},
	}, func(t *testing.T, c warmUp) {
		p := newPuppet()
		if p.info.WarmupChunks = c.declared; c.prepare != nil {
			c.prepare(p)
		}
		runReplica(t.Context(), t, p, p, c.configured)
		pass(time.Hour)
		p.want(t, "warming close ready returned", c.want...)
	})
}

func TestStepTimesHaveSettledWithinHalfAgainOfTheQuickest(t *testing.T) {
	info := &model.Info{Rate: timeline.FPS(16), Frames: 8}
	times := func(count int, took time.Duration, last ...time.Duration) []time.Duration {
		return append(slices.Repeat([]time.Duration{took}, count), last...)
	}
	for name, c := range map[string]struct {
		took []time.Duration
		want bool
	}{
		"just near enough":           {times(2, 100*ms, 170*ms), true},
		"just too far":               {times(2, 100*ms, 171*ms), false},
		"just in real time":          {times(3, 500*ms), true},
		"even, but behind real time": {times(11, 501*ms), false},
		"simply slow":                {times(12, 501*ms), true},
		"near enough in the end":     {times(11, 100*ms, 170*ms), true},
		"uneven for long":            {times(30, 100*ms, time.Second), false},
		"uneven for too long":        {times(31, 100*ms, time.Second), true},
	} {
		if Settled(info, c.took) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

func TestTheWorkAfterAStepCountsInAWarmUpsTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.info.WarmupChunks, p.on["after"] = model.WarmUntilSettled, takes(200*ms) // with the step, behind real time
		runReplica(t.Context(), t, p, p, -1)
		pass(time.Minute)
		p.want(t, "ready", "3.6s ready")
	})
}
