package session_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

func TestTheLogNumbersWorkersOnlyIfThereAreSeveral(t *testing.T) {
	for workers, numbered := range map[int]bool{1: false, 2: true} {
		synctest.Test(t, func(t *testing.T) {
			r := serveAll(t, []model.Model{newGrey(), newGrey()}[:workers], nil)
			if _ = r.stop(); strings.Contains(r.logs.String(), `"worker":0`) != numbered {
				t.Errorf("%d workers: %s", workers, &r.logs)
			}
		})
	}
}

func TestWorkersWithConvertersOfTheirOwnAreTheSameModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var models []model.Model
		for range 2 {
			m := newGrey()
			m.info.Input.Converters, m.info.WarmupChunks = []func() input.Converter{func() input.Converter { return brittle{} }}, 1
			models = append(models, m)
		}
		r := serveAll(t, models, nil)
		wantLines(t, []string{string(r.Status().Phase), r.Status().Detail}, "warming", "chunk 1 of 1")
		if err := r.WaitReady(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestAfterTheFirstLoadOneWorkerIsEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick, slow := newGrey(), newGrey()
		r := serveAll(t, []model.Model{quick, slow}, nil)
		slow.load = func(context.Context) error { time.Sleep(time.Second); return nil }
		r.Reload()
		synctest.Wait()
		r.join(session.Request{})
	})
}

func TestNoWorkerServesADeclarationThatAnotherHasReplaced(t *testing.T) {
	// The outdated worker is ready when the new declaration comes, or half way through a load.
	for _, loading := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			outdated, changed := newGrey(), newGrey()
			r := serveAll(t, []model.Model{outdated, changed}, nil)
			outdated.load = func(context.Context) error { time.Sleep(2 * time.Second); return nil }
			changed.load = func(context.Context) error { time.Sleep(time.Minute); return nil }
			if loading {
				outdated.lost <- errors.New("killed")
			}
			pass(time.Second)
			outdated.info.Name, changed.info.Name = "silver", "silver"
			changed.lost <- errors.New("killed")
			pass(10 * time.Second)
			if info, _ := r.Info(); info.Name != "silver" || r.Status().WorkersReady != 1 {
				t.Errorf("loading: %v; %q is served by %+v", loading, info.Name, r.Status())
			}
		})
	}
}

func TestTheServerIsFirstReadyWhenEveryWorkerIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := newGrey()
		slow.load = func(context.Context) error { time.Sleep(time.Second); return nil }
		r := serveAll(t, []model.Model{newGrey(), slow}, nil)
		r.refuses(session.Request{}, session.ErrNotReady)
		pass(time.Second)
		r.join(session.Request{})
	})
}

func TestTheDeclarationOnOfferIsThatOfAWorkerThatIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost, kept := newGrey(), newGrey()
		lost.info.Description, kept.info.Description = "lost", "kept"
		r := serveAll(t, []model.Model{lost, kept}, nil)
		lost.lost <- errors.New("killed")
		synctest.Wait()
		info, _ := r.Info()
		wantLines(t, []string{info.Description}, "kept")
	})
}

func TestAStuckWorkerTakesNobodyAndTheOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, sound := newGrey(), newGrey()
		stuck.step = func(context.Context, int) model.Chunk { time.Sleep(time.Minute); return frames(8) }
		r := serveAll(t, []model.Model{stuck, sound}, nil)
		r.join(session.Request{})
		pass(40 * time.Second)
		if status := r.Status(); status.Stuck || status.WorkersReady != 1 {
			t.Errorf("%+v", status)
		}
		r.join(session.Request{})
		wantLines(t, sound.with("start"), "start 2")
	})
}

func TestTheBusyTimeOfAllWorkersAddsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serveAll(t, []model.Model{newGrey(), newGrey()}, nil)
		r.join(session.Request{})
		r.join(session.Request{})
		if pass(300 * ms); r.Status().ModelBusy != 200*ms {
			t.Errorf("%+v", r.Status())
		}
	})
}

func TestTheOnlyWorkerIsNotNumberedInErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.load = func(context.Context) error { return errors.New("no GPU") }
		wantLines(t, []string{serve(t, m, nil).Status().Detail}, `loading model "grey": no GPU`)
	})
}

func TestWorkersThatCouldHoldMoreTakeNoMoreThanMaxSessions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serveAll(t, []model.Model{newGrey(), newGrey()}, func(c *session.Config) { c.MaxSessions = 3 })
		for range 3 {
			r.join(session.Request{Seed: new(uint64(math.MaxUint32))})
		}
		r.refuses(session.Request{}, session.ErrFull)
	})
}
