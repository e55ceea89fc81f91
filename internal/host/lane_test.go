package host

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

// caller holds a lane, and writes what it hears in its puppet's journal.
type caller struct {
	*Lane
	*puppet
	session int
	// answer, if set, takes up each invitation 10 ms later.
	answer func(*caller)
}

// callers opens lanes on one host, with rollouts numbered from 1.
func callers(t *testing.T, m model.Model, p *puppet, count int) (all []*caller) {
	h := hostOf(t, m)
	for i := range count {
		c := &caller{puppet: p, session: i + 1}
		c.Lane = h.NewLane(&p.info, c, slog.New(slog.NewTextHandler(p, nil)))
		c.start(0)
		all = append(all, c)
	}
	p.forget()
	return all
}

func (c *caller) start(generation int) {
	c.Lane.Start(model.Start{Session: c.session, Generation: generation})
}

// stepBy asks for a step whose frames are needed that long from now.
func (c *caller) stepBy(deadline time.Duration) { c.Step(&model.Step{}, time.Now().Add(deadline)) }

func (c *caller) leave() { c.Lane.Close(func(err error) { c.note("left %d: %v", c.session, err) }) }

func (c *caller) Started(answer Started) { c.note("started %d: %v", c.session, answer.Err) }
func (c *caller) Made(batch Batch) error { batch.Discard(); return nil }
func (c *caller) Readied(answer Readied) { c.note("readied %d: %v", c.session, answer.Err) }

func (c *caller) Stepped(answer Stepped) {
	answer.Last.Discard()
	c.note("stepped %d: %v", c.session, answer.Err)
	c.note("times %d: waited %v, took %v, %d together", c.session, answer.Waited, answer.Took, answer.Together)
}

func (c *caller) Invite(to Invitation) bool {
	c.note("invite %d to %s", c.session, map[Invitation]string{ToCatchUp: "catch up", ToStep: "step", ToRemake: "remake"}[to])
	if c.answer != nil {
		time.AfterFunc(10*ms, func() { c.answer(c); c.Release() })
	}
	return c.answer != nil
}

// stepAtOnce asks for everyone's step before the scheduler chooses.
func stepAtOnce(all ...*caller) {
	all[0].Hold()
	for _, c := range all {
		c.stepBy(0)
	}
	all[0].Release()
}

func TestOnlyAStartThatStillWaitsCanBeWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := callers(t, p, p, 3)
		p.on["start"] = takes(time.Second)
		all[0].start(1)
		all[1].start(1)
		all[2].stepBy(0)
		synctest.Wait()
		for _, c := range all {
			c.WithdrawStart()
		}
		pass(time.Minute)
		p.want(t, "close start started step", "0s close 1", "0s start 1", "0s started 2: the session has ended", "1s started 1: <nil>", "1s step 3")
	})
}

func TestAClosedLanesStepNeverReachesTheModel(t *testing.T) {
	eachCase(t, map[string][]string{
		"one of a batch": {"1s step 2", "1.1s close 1"},
		"a whole batch":  {"1s close 1", "1s close 2"},
	}, func(t *testing.T, want []string) {
		p := newPuppet()
		all := callers(t, batcher{puppet: p}, p, 3)
		_ = all[0].host.Worker.Go(model.Call{Run: takes(time.Second)}, nil)
		stepAtOnce(all[:2]...)
		if all[0].leave(); slices.Contains(want, "1s close 2") {
			all[1].leave()
		}
		pass(time.Minute)
		p.want(t, "step batch close", want...)
	})
}

func TestALaneIsAnsweredEvenAfterItsHostHasClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		c := callers(t, p, p, 1)[0]
		wantError(t, c.host.Close(), "")
		c.stepBy(0)
		c.leave()
		const closed = " 1: the model's worker is closed"
		p.want(t, "stepped readied left", "0s stepped"+closed, "0s readied"+closed, "0s left"+closed)
	})
}

func TestAFailureThatABatchSharesIsKeptFromItsPlayers(t *testing.T) {
	const hidden = "the model failed on a batch of steps; the server's log has the cause"
	failing := func(errs ...string) func([]model.Result) []model.Result {
		return func(results []model.Result) []model.Result {
			for i, text := range errs {
				results[i].Err = errors.New(text)
			}
			return results
		}
	}
	type batch struct {
		spoil func([]model.Result) []model.Result
		want  [3]string
	}
	eachCase(t, map[string]batch{
		"errors of their own": {failing("one's", "two's"), [3]string{"one's", "two's", "<nil>"}},
		"the same error":      {failing("secret", "two's", "secret"), [3]string{hidden, "two's", hidden}},
		"too few results":     {func(results []model.Result) []model.Result { results[2].Chunk.Release(); return results[:2] }, [3]string{hidden, hidden, hidden}},
	}, func(t *testing.T, c batch) {
		p := newPuppet()
		stepAtOnce(callers(t, batcher{p, c.spoil}, p, 3)...)
		pass(time.Second)
		p.want(t, "stepped", "100ms stepped 1: "+c.want[0], "100ms stepped 2: "+c.want[1], "100ms stepped 3: "+c.want[2])
		p.want(t, "release", slices.Repeat([]string{"100ms release"}, 3)...)
	})
}

func TestAStepPastItsLimitIsAnsweredOnceAndItsLateFramesAreGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.step = func(context.Context, *model.Step) (model.Chunk, error) {
			time.Sleep(time.Minute)
			return p.lend(chunkOf(4, 4, 2)), nil
		}
		callers(t, p, p, 1)[0].stepBy(0)
		pass(time.Hour)
		p.want(t, "times release after readied", "30s times 1: waited 0s, took 30s, 1 together", "1m0s release", "1m0s readied 1: the session has ended")
	})
}

func TestClosingAHostWaitsForTheModelButNotForEver(t *testing.T) {
	const stuck = "stuck in a call, and was left unclosed"
	type closing struct {
		before model.Call
		unload func(context.Context) error
		took   time.Duration
		err    string
	}
	idle := model.Call{Run: takes(0)}
	eachCase(t, map[string]closing{
		"behind a call":        {model.Call{Run: takes(time.Minute)}, takes(time.Second), 61 * time.Second, ""},
		"behind a stuck call":  {model.Call{Run: takes(time.Hour), Limit: time.Second}, nil, 150 * time.Second, stuck},
		"behind a long load":   {model.Call{Run: takes(time.Hour), Limit: 2 * time.Hour}, nil, 150 * time.Second, "deadline exceeded"},
		"a model that fails":   {idle, fails(errors.New("busy device")), 0, "busy device"},
		"a model that freezes": {idle, takes(time.Hour), 30 * time.Second, stuck},
	}, func(t *testing.T, c closing) {
		p := newPuppet()
		p.on["unload"] = c.unload
		h := hostOf(t, p)
		_ = h.Worker.Go(c.before, nil)
		wantError(t, h.Close(), c.err)
		wantError(t, h.Close(), "")
		if took := time.Since(p.began); took != c.took {
			t.Errorf("it took %v, want %v", took, c.took)
		}
	})
}

func TestAPanicIsLoggedOnceWithItsStackAndOnlyTheClosingFollowsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.step = func(context.Context, *model.Step) (model.Chunk, error) { time.Sleep(70 * ms); panic("boom") }
		p.on["close"] = fails(errors.New("leak"))
		c := callers(t, p, p, 1)[0]
		c.stepBy(0)
		pass(time.Second)
		c.leave()
		p.want(t, "log times after", `70ms log "the step" error="the model panicked: boom" with a stack`,
			"70ms times 1: waited 0s, took 70ms, 1 together", `1s log "closing the rollout" error=leak`)
	})
}

func TestABatchPastItsLimitTellsEachPlayerSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		stepAtOnce(callers(t, batcher{p, func(results []model.Result) []model.Result { time.Sleep(time.Minute); return results }}, p, 2)...)
		pass(time.Hour)
		const late = ": the step passed its time limit of 30s; a model that compiles as it goes needs more warmup_chunks or a longer step_timeout"
		p.want(t, "stepped", "30s stepped 1"+late, "30s stepped 2"+late)
	})
}
