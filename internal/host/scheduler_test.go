package host

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

// plan is an Outlook in milliseconds from now. A latest of 0 is the due time.
type plan struct{ earliest, due, latest, step, remake time.Duration }

func stepNow(c *caller) { c.stepBy(0) }

// expect gives each caller its plan before the scheduler chooses.
func expect(all []*caller, plans ...plan) {
	now := time.Now()
	all[0].Hold()
	for i, p := range plans {
		outlook := Outlook{Due: now.Add(p.due * ms), Latest: now.Add(max(p.due, p.latest) * ms), Step: p.step * ms, Remake: p.remake * ms}
		if p.earliest > 0 {
			outlook.Earliest = now.Add(p.earliest * ms)
		}
		all[i].Expect(outlook)
	}
	all[0].Release()
}

func TestTheEarliestDeadlineGoesFirstUntilQueuesHaveRunDry(t *testing.T) {
	type order struct {
		deadlines [3]time.Duration
		want      []string
	}
	eachCase(t, map[string]order{
		"with time to spare": {[3]time.Duration{5000, 7000, 6000}, []string{"1s step 1", "1.1s step 3", "1.2s step 2"}},
		"at the same time":   {[3]time.Duration{5000, 5000, 5000}, []string{"1s step 1", "1.1s step 2", "1.2s step 3"}},
		"one has run dry":    {[3]time.Duration{7000, 500, 6000}, []string{"1s step 2", "1.1s step 3", "1.2s step 1"}},
		"all have run dry":   {[3]time.Duration{700, 500, 600}, []string{"1s step 3", "1.1s step 1", "1.2s step 2"}},
		"all were dry":       {[3]time.Duration{-1, -3, -2}, []string{"1s step 1", "1.1s step 3", "1.2s step 2"}},
	}, func(t *testing.T, c order) {
		p := newPuppet()
		all := callers(t, p, p, 3)
		all[1].stepBy(0) // so it is the most served
		pass(time.Second)
		p.forget()
		all[0].Hold()
		for i, deadline := range c.deadlines {
			all[i].stepBy(deadline * ms)
		}
		pass(time.Second)
		all[0].Release()
		pass(time.Second)
		p.want(t, "step", c.want...)
	})
}

func TestALaneThatWasIdleHasNoCreditToSpend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := callers(t, p, p, 2)
		for range 5 {
			all[0].stepBy(0)
			pass(time.Second)
		}
		all[1].stepBy(0)
		pass(time.Second)
		p.forget()
		stepAtOnce(all...)
		pass(time.Second)
		p.want(t, "step", "0s step 1", "100ms step 2")
	})
}

func TestABatchTakesStepsUpToItsBoundAndNeitherStartsNorRemakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		p.info.MaxBatch = 2
		all := callers(t, batcher{puppet: p}, p, 5)
		all[0].Hold()
		all[0].stepBy(0)
		all[1].Remake(&model.Step{})
		all[2].start(0)
		all[3].stepBy(0)
		all[4].stepBy(0)
		all[0].Release()
		pass(250 * ms)
		if usage := all[0].host.Usage(); usage != (Usage{Remakes: 1, Batches: 1, Busy: 250 * ms}) {
			t.Errorf("during the last step: %+v", usage)
		}
		pass(time.Second)
		if usage := all[0].host.Usage(); usage.Busy != 300*ms {
			t.Errorf("at rest: %+v", usage)
		}
		p.want(t, "batch rewind start step", "0s batch [1 4]", "100ms rewind", "100ms step 2", "200ms start 3", "200ms step 5")
		p.want(t, "times", "100ms times 1: waited 0s, took 100ms, 2 together", "100ms times 4: waited 0s, took 100ms, 2 together",
			"200ms times 2: waited 100ms, took 100ms, 1 together", "300ms times 5: waited 200ms, took 100ms, 1 together")
	})
}

func TestAStepIsInvitedAheadJustInTimeForThoseBehindIt(t *testing.T) {
	type outlooks struct {
		plans    []plan
		maxBatch int
		want     []string
	}
	at := func(due time.Duration) plan { return plan{due: due, step: 200} }
	eachCase(t, map[string]outlooks{
		"alone":                  {[]plan{at(500)}, 1, nil},
		"two that just fit":      {[]plan{at(500), at(700)}, 1, nil},
		"two that collide":       {[]plan{at(600), at(500)}, 1, []string{"400ms invite 2 to step"}},
		"three that collide":     {[]plan{at(500), at(600), at(700)}, 1, []string{"300ms invite 1 to step"}},
		"a third much later":     {[]plan{at(500), at(600), at(5000)}, 1, []string{"400ms invite 1 to step"}},
		"no time to lose":        {[]plan{at(50), at(100)}, 1, []string{"0s invite 1 to step"}},
		"the first is due":       {[]plan{at(0), at(100)}, 1, nil},
		"the second can wait":    {[]plan{at(500), {due: 600, latest: 700, step: 200}}, 1, nil},
		"they can share a batch": {[]plan{at(500), at(600)}, 2, nil},
		"a full queue":           {[]plan{{earliest: 450, due: 500, step: 200}, at(600)}, 1, []string{"450ms invite 1 to catch up", "450ms invite 1 to step"}},
	}, func(t *testing.T, c outlooks) {
		p := newPuppet()
		p.info.MaxBatch = c.maxBatch
		expect(callers(t, batcher{puppet: p}, p, 4), c.plans...)
		pass(time.Minute)
		p.want(t, "invite", c.want...)
	})
}

func TestACallerWhoDeclinesToStepAheadIsAskedAgainOnlyWithANewOutlook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := callers(t, p, p, 2)
		expect(all, plan{due: 500, step: 600}, plan{due: 600})
		pass(100 * ms)
		expect(all[1:], plan{due: 500})
		pass(100 * ms)
		expect(all, plan{due: 300, step: 600})
		p.want(t, "invite", "0s invite 1 to step", "200ms invite 1 to step")
	})
}

func TestABatchWaitsForThoseWhoWouldComeDueDuringIt(t *testing.T) {
	type others struct {
		// before are the lengths of earlier steps.
		before []time.Duration
		plans  []plan
		want   []string
	}
	usual, alone, joined := []time.Duration{100}, []string{"0s step 1"}, []string{"0s invite 2 to step", "10ms batch [2 1]"}
	eachCase(t, map[string]others{
		"due as it ends":           {usual, []plan{{due: 100}}, joined},
		"due after it":             {usual, []plan{{due: 101}}, alone},
		"with a full queue":        {usual, []plan{{earliest: 50, due: 60}}, alone},
		"the first declines":       {usual, []plan{{due: 90}, {due: 999}, {due: 80}}, append([]string{"0s invite 4 to step"}, joined...)},
		"the last place":           {usual, []plan{{due: 90}, {due: 80}}, []string{"0s invite 3 to step", "10ms batch [3 1]"}},
		"a slow step, and a quick": {[]time.Duration{300, 100}, []plan{{due: 300}}, joined},
		"a slow step long ago":     {[]time.Duration{300, 100, 100}, []plan{{due: 300}}, alone},
	}, func(t *testing.T, c others) {
		p := newPuppet()
		p.info.MaxBatch = 2
		all := callers(t, batcher{puppet: p}, p, 4)
		for _, length := range c.before {
			p.step = func(context.Context, *model.Step) (model.Chunk, error) {
				time.Sleep(length * ms)
				return model.Chunk{}, nil
			}
			all[0].stepBy(0)
			pass(time.Second)
		}
		p.forget()
		all[1].answer, all[2].answer = stepNow, stepNow
		expect(all[1:], c.plans...)
		all[0].stepBy(-time.Second)
		pass(20 * ms)
		for _, other := range all[1:] {
			other.leave()
		}
		pass(time.Second)
		p.want(t, "invite step batch", c.want...)
	})
}

func TestSpareTimeGoesToTheLeastServedWhoseRemakeFits(t *testing.T) {
	type wishes struct {
		plans []plan
		want  []string
	}
	wants, content := plan{due: 1000, remake: 100}, plan{due: 1000}
	eachCase(t, map[string]wishes{
		"nobody wants it":       {[]plan{content, content, content}, nil},
		"only the most served":  {[]plan{wants, content, content}, []string{"0s invite 1 to remake"}},
		"all want it":           {[]plan{wants, wants, wants}, []string{"0s invite 2 to remake"}},
		"one is too long":       {[]plan{wants, {due: 1000, remake: 1001}, content}, []string{"0s invite 1 to remake"}},
		"it ends as one is due": {[]plan{wants, {due: 100}}, []string{"0s invite 1 to remake"}},
		"one is due during it":  {[]plan{wants, {due: 99, latest: 900}}, nil},
		"one must step ahead":   {[]plan{wants, {due: 200, step: 200}, {due: 299}}, nil},
	}, func(t *testing.T, c wishes) {
		p := newPuppet()
		all := callers(t, p, p, 3)
		all[0].stepBy(0)
		pass(time.Second)
		p.forget()
		expect(all, c.plans...)
		p.want(t, "invite", c.want...)
	})
}

func TestAStartWaitsOnlyForTheAnswerOfACallerWhoseStepIsDue(t *testing.T) {
	type other struct {
		plan   plan
		answer func(*caller)
		want   []string
	}
	eachCase(t, map[string]other{
		"it steps":          {plan{}, stepNow, []string{"0s invite 2 to step", "10ms step 2", "110ms start 1"}},
		"it does not":       {plan{}, func(*caller) {}, []string{"0s invite 2 to step", "10ms start 1"}},
		"it is not due yet": {plan{due: 50}, stepNow, []string{"0s start 1"}},
	}, func(t *testing.T, c other) {
		p := newPuppet()
		all := callers(t, batcher{puppet: p}, p, 2)
		all[0].stepBy(0) // so it is the most served
		pass(time.Second)
		p.forget()
		all[1].answer = c.answer
		expect(all[1:], c.plan)
		all[0].start(0)
		pass(time.Second)
		p.want(t, "invite start step", c.want...)
	})
}

func TestNobodyIsInvitedWhileTheSchedulerIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := callers(t, p, p, 2)
		expect(all, plan{earliest: 50, due: 500})
		all[1].Hold()
		pass(100 * ms)
		all[1].Expect(Outlook{})
		pass(100 * ms)
		all[1].Release()
		p.want(t, "invite", "200ms invite 1 to catch up")
	})
}
