package process_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func torchrun(t *testing.T, script ...string) *subject { return torchrunWith(t, "2", script...) }

func torchrunWith(t *testing.T, ranks string, script ...string) *subject {
	command := []string{
		needs.Python(t, "torch"), "-m", "torch.distributed.run", "--nproc-per-node=" + ranks, "--standalone", "--local-addr=127.0.0.1",
		"--log-dir=" + t.TempDir(),
	}
	options := process.Options{Command: append(command, script...)}
	if device() == "cpu" {
		options.Env = []string{"CUDA_VISIBLE_DEVICES="}
	}
	return newSubject(t, options)
}

// byRank returns one column of what the model Ranked reports: 0 for pids, 1 for calls.
func byRank(chunk model.Chunk, column int) (values []any) {
	for _, rank := range chunk.Fields["ranks"].([]any) {
		values = append(values, rank.([]any)[column])
	}
	return values
}

func TestEveryRankGetsEverySignal(t *testing.T) {
	t.Parallel()
	s := torchrun(t, "testdata/models.py", "Ranked", "driving", "impatient")
	rollout := s.begin()
	step := obey("step.emit(grey(1)) or grey(5 + dist.get_rank())")
	early := 0
	step.Emit = func(chunk model.Chunk) error { early++; chunk.Release(); return nil }
	step.Input.PromptChanged, step.Input.Drive.Throttle = true, 0.5
	chunk, err := rollout.Step(t.Context(), step)
	check(t, err)
	same(t, []int{1, 5}, []int{early, int(chunk.Tensor.Data[0])})
	chunk.Release()
	check(t, rollout.(model.Finisher).AfterFrames(t.Context()))
	_, err = rollout.(model.Flusher).Flush(t.Context())
	check(t, err)
	check(t, rollout.Close())

	time.Sleep(2500 * time.Millisecond) // longer than the timeout that "impatient" sets
	rollout, err = s.Start(t.Context(), model.Start{Inputs: map[string]model.Value{"a": {File: &model.File{Data: []byte("cat")}}}})
	check(t, err)
	calls := "load, reset None, prompt, step 0.5, after, flush, close, reset cat, step 0"
	chunk = s.eval(rollout, "None")
	same(t, []any{calls, calls}, byRank(chunk, 1))

	_, err = rollout.Step(t.Context(), obey("dist.get_rank() and throw(wt.Retryable('busy')) or None"))
	if err == nil || model.IsFatal(err) || err.Error() != "rank 1: busy" {
		t.Errorf("a retryable exception on rank 1 gave %v", err)
	}
	_, err = rollout.Step(t.Context(), obey("throw(KeyError(7) if dist.get_rank() else wt.Retryable())"))
	wantFatal(t, err, "rank 1: KeyError: 7")
	s.eval(rollout, "None")

	check(t, s.Close())
	for _, rank := range []string{"0", "1"} {
		s.awaitLog("rank " + rank + " unloaded")
	}
	for _, pid := range byRank(chunk, 0) {
		awaitDeath(t, pid)
	}
}

func TestALostRankEndsTheStep(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct{ onRankOne, cause string }{
		"killed, with a child": {"os.kill(os.getpid(), signal.SIGKILL) if os.fork() else time.sleep(600)", "; its output is in the log"},
		"left behind":          {"1 / 0", ": LeftBehindError: it alone failed, with ZeroDivisionError"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := torchrun(t, "testdata/models.py", "Ranked")
			rollout := s.begin()
			pids := byRank(s.eval(rollout, "None"), 0)
			_, err := rollout.Step(t.Context(), obey("("+fault.onRankOne+") if dist.get_rank() else time.sleep(600)"))
			wantFatal(t, err, "rank 1 of the model was lost"+fault.cause)
			_ = s.awaitLoss()
			awaitDeath(t, pids[0])
			awaitDeath(t, pids[1])
		})
	}
}

func TestACounterOutOfStepIsAnError(t *testing.T) {
	t.Parallel()
	s := torchrun(t, "testdata/models.py", "Ranked")
	rollout := s.begin()
	s.eval(rollout, "None if dist.get_rank() else setattr(find(wt._ranks.Ranks), '_counter', 40)")
	_, err := rollout.Step(t.Context(), obey("None"))
	wantFatal(t, err, "was lost")
	if text := "rank 1 is out of step: it expected signal number 4 and got number 41"; !strings.Contains(s.log.String(), text) {
		t.Errorf("the log lacks %q", text)
	}
}

func TestOneRankHasAProcessGroup(t *testing.T) {
	t.Parallel()
	s := torchrunWith(t, "1", "testdata/models.py", "Ranked")
	same(t, 1.0, s.eval(s.begin(), fmt.Sprintf("count_ranks(step, %q)", device())).Fields["count"])
}

// NCCL returns from a collective once it is queued, as gloo does with async_op.
func TestAnOrphanedCollectiveEndsTheWorker(t *testing.T) {
	t.Parallel()
	s := torchrun(t, "testdata/models.py", "Ranked")
	rollout := s.begin()
	same(t, 2.0, s.eval(rollout, fmt.Sprintf("count_ranks(step, %q)", device())).Fields["count"])
	_, err := rollout.Step(t.Context(), obey(fmt.Sprintf(
		"1 / 0 if dist.get_rank() else dist.all_reduce(torch.ones(4).to(%q), async_op=True) and None", device())))
	wantFatal(t, err, "was lost")
	_ = s.awaitLoss()
}

func TestAnExceptionIsFoundBeforeTorchrunsReport(t *testing.T) {
	t.Parallel()
	report := `printf 'ImportError: no flash_attn\nerrors.ChildFailedError: \n======\nmodel.py FAILED\n======\n'; exit 1`
	_, err := newSubject(t, process.Options{Command: []string{"sh", "-c", report}}).Describe(t.Context())
	wantFatal(t, err, "it printed: ImportError: no flash_attn")
}
