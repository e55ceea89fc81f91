package host

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestAResetThatHeldOthersUpMakesTheNextWaitUnlessThereIsSpareTime(t *testing.T) {
	type reset struct {
		generation int
		// Another asks for a step some way into the start, and then has one due.
		took, into, due time.Duration
		want            string
	}
	eachCase(t, map[string]reset{
		"for all of it":      {1, 100, 0, 99, "1.6s"},
		"for its last 40 ms": {1, 100, 60, 99, "700ms"},
		"for seconds":        {1, 3000, 0, 99, "33s"},
		"not at all":         {1, 100, 101, 99, "300ms"},
		"a first start":      {0, 100, 0, 99, "300ms"},
		"with time to spare": {1, 100, 0, 100, "300ms"},
	}, func(t *testing.T, c reset) {
		p := newPuppet()
		all := callers(t, p, p, 2)
		p.on["start"] = takes(c.took * ms)
		all[0].start(c.generation)
		pass(c.into * ms)
		all[1].stepBy(0)
		pass((c.took - c.into + 200) * ms)
		expect(all[1:], plan{due: c.due})
		all[0].start(2)
		pass(time.Minute)
		p.want(t, "start", "0s start 1", c.want+" start 1")
	})
}

func TestEachDeferredResetRunsWhenItsOwnWaitIsOver(t *testing.T) {
	eachCase(t, map[string][2]int{"the first lane's first": {0, 1}, "the second lane's first": {1, 0}}, func(t *testing.T, order [2]int) {
		p := newPuppet()
		all := callers(t, p, p, 3)
		p.on["start"] = takes(100 * ms)
		for _, i := range order {
			all[i].start(1)
			all[2].stepBy(0)
			pass(300 * ms)
		}
		expect(all[2:], plan{})
		p.forget()
		all[0].start(2)
		all[1].start(2)
		pass(time.Minute)
		p.want(t, "start", fmt.Sprint("1s start ", order[0]+1), fmt.Sprint("1.3s start ", order[1]+1))
	})
}

// penalized returns three callers, the first of whom has just held the second up with a reset. Its wait is over in 1.3 s.
func penalized(t *testing.T, p *puppet) []*caller {
	all := callers(t, p, p, 3)
	p.on["start"] = takes(100 * ms)
	all[0].start(1)
	all[1].stepBy(0)
	pass(300 * ms)
	p.forget()
	return all
}

func TestAResetsPenaltyHoldsBackResetsAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := penalized(t, p)
		expect(all[1:], plan{due: 50})
		all[0].stepBy(0)
		pass(200 * ms)
		all[0].start(2)
		expect(all, plan{due: 50, step: 100}, plan{due: 60}) // they would collide, but the first has no rollout to step
		pass(time.Minute)
		p.want(t, "step start", "0s step 1", "1.3s start 1")
		p.want(t, "invite", "1.3s invite 2 to step")
	})
}

func TestAPenalizedResetLetsAWaitingStepGoFirstWhateverItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := penalized(t, p)
		all[0].Hold()
		all[0].start(2)
		all[1].stepBy(time.Minute)
		all[0].Release()
		pass(time.Minute)
		p.want(t, "step start", "0s step 2", "100ms start 1")
	})
}

func TestAResetThatHeldUpOnlyAStartIsNotPenalized(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		all := callers(t, p, p, 2)
		p.on["start"] = takes(100 * ms)
		all[0].start(1)
		all[1].start(0)
		pass(300 * ms)
		expect(all[1:], plan{})
		all[0].start(2)
		pass(time.Minute)
		p.want(t, "start", "0s start 1", "100ms start 2", "300ms start 1")
	})
}
