package model_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
)

func withWorker(t *testing.T, test func(t *testing.T, worker *model.Worker)) {
	synctest.Test(t, func(t *testing.T) {
		worker := model.NewWorker(clock.New())
		test(t, worker)
		if err := worker.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
}

func sleeping(d time.Duration, then func()) model.Call {
	return model.Call{Name: "the nap", Run: func(context.Context) error { time.Sleep(d); then(); return nil }}
}

func TestCloseDrainsInOrderAndRefusesLaterCalls(t *testing.T) {
	withWorker(t, func(t *testing.T, worker *model.Worker) {
		var order []int
		for i := range 5 {
			_ = worker.Go(sleeping(time.Duration(5-i)*time.Second, func() { order = append(order, i) }), nil)
		}
		if err := worker.Close(t.Context()); err != nil || !slices.Equal(order, []int{0, 1, 2, 3, 4}) {
			t.Fatal(err, order)
		}
		if err := worker.Do(t.Context(), sleeping(0, func() { t.Error("ran after Close") })); !errors.Is(err, model.ErrWorkerClosed) {
			t.Fatal(err)
		}
	})
}

func TestGivingUpTheWaitDoesNotCancelTheCall(t *testing.T) {
	withWorker(t, func(t *testing.T, worker *model.Worker) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		callErr := make(chan error, 1)
		err := worker.Do(ctx, model.Call{Limit: time.Minute, Run: func(ctx context.Context) error {
			time.Sleep(5 * time.Second)
			callErr <- ctx.Err()
			return nil
		}})
		if !errors.Is(err, context.DeadlineExceeded) || <-callErr != nil {
			t.Fatal(err)
		}
	})
}

func TestAPanicIsThatCallsErrorAndFatalUnlessRetryable(t *testing.T) {
	withWorker(t, func(t *testing.T, worker *model.Worker) {
		for value, fatal := range map[any]bool{"boom": true, errors.New("boom"): true, model.Retryable(errors.New("boom")): false} {
			err := worker.Do(t.Context(), sleeping(0, func() { panic(value) }))
			panicked := new(model.PanicError)
			if !errors.As(err, &panicked) || model.IsFatal(err) != fatal || !strings.Contains(string(panicked.Stack), "worker_test.go") {
				t.Errorf("panic(%#v): %v, fatal %v", value, err, model.IsFatal(err))
			}
		}
	})
}

func TestACallPastItsLimitIsAnsweredOnceAndOnTime(t *testing.T) {
	withWorker(t, func(t *testing.T, worker *model.Worker) {
		call, answers, began := sleeping(10*time.Second, func() {}), make(chan error, 2), time.Now()
		call.Limit = time.Second
		_ = worker.Go(call, func(err error) { answers <- err })
		if err := <-answers; !errors.Is(err, model.ErrOverrun) || time.Since(began) != time.Second || !worker.Stuck() {
			t.Fatal(err, time.Since(began), worker.Stuck())
		}
		time.Sleep(time.Minute)
		if len(answers) > 0 || worker.Stuck() {
			t.Fatal("answered twice, or still stuck")
		}
	})
}
