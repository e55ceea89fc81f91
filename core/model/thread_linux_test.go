package model_test

import (
	"context"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
)

func TestEveryCallRunsOnOneThreadThatNobodyElseGets(t *testing.T) {
	worker := model.NewWorker(clock.New())
	defer worker.Close(t.Context())
	inside, outside := map[int]bool{}, sync.Map{}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 20 {
				_ = worker.Do(t.Context(), model.Call{Run: func(context.Context) error {
					inside[syscall.Gettid()] = true
					time.Sleep(10 * time.Microsecond)
					runtime.Gosched()
					inside[syscall.Gettid()] = true
					return nil
				}})
				outside.Store(syscall.Gettid(), true)
			}
		})
	}
	callers.Wait()
	for thread := range inside {
		if _, shared := outside.Load(thread); shared || len(inside) != 1 {
			t.Fatalf("calls ran on threads %v; shared with a caller: %v", inside, shared)
		}
	}
}
