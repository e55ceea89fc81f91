package process_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestALostWorkerIsReportedAndStartsAgain(t *testing.T) {
	t.Parallel()
	message := func(text string) string {
		return fmt.Sprintf("write_to_server((%d).to_bytes(8, 'little') + b'%s')", len(text), text)
	}
	for name, fault := range map[string]struct{ expression, cause string }{
		"killed":        {"os.kill(os.getpid(), signal.SIGKILL)", "died (signal: killed), perhaps for want of memory"},
		"exit":          {"sys.exit('no more')", "exited with status 1; it printed: no more"},
		"rubbish":       {"write_to_server(b'Downloading weights')", `broke the protocol, and was killed: malformed message: it begins with "Download"`},
		"not JSON":      {message("hello"), "is not a JSON object"},
		"unasked":       {message(`{"type":"result","id":99}`), "call 99, which was never made"},
		"unknown type":  {message(`{"type":"song","id":4}`), `"song" is no answer to "step"`},
		"false buffer":  {message(`{"type":"result","id":4,"body":{"frames":{"buffer":7}}}`), "buffer 7 is not leased"},
		"huge buffer":   {message(`{"type":"lease","id":4,"body":{"size":999999999999}}`), "the limit is"},
		"wrong size":    {"grey(0)[:, :2]", "shape [2 2 6 3]): its frames are 6x2, and the model declares 6x4"},
		"wrong rank":    {"grey(0)[0]", "declare the layout"},
		"four channels": {"np.zeros((2, 4, 6, 4), 'uint8')", "3 channels"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, testModel(t, "Obedient"))
			rollout := s.begin()
			_, err := rollout.Step(t.Context(), obey(fault.expression))
			wantFatal(t, err, fault.cause)
			// Only an error that is marked so is kept from players, and these may quote the worker's output.
			if strings.Contains(err.Error(), "printed") && !errors.Is(err, model.ErrLost) {
				t.Errorf("%v is not marked as a loss", err)
			}
			wantFatal(t, model.Fatal(s.awaitLoss()), fault.cause)
			check(t, rollout.Close())
			same(t, byte(9), s.eval(s.begin(), "grey(9)").Tensor.Data[0])
			same(t, 0, len(s.lost()))
		})
	}
}

func TestAnExceptionLeavesTheWorkerRunning(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Obedient"))
	rollout := s.begin()
	for expression, text := range map[string]string{
		"1 / 0":                          "ZeroDivisionError: division by zero",
		"[grey(0)]":                      "not a list",
		"ramp()":                         "frames have dtype int64",
		"step.fields.update(me=self)":    "step.fields['me']: a Obedient cannot be sent as JSON",
		"throw(ValueError('\\udcff ☔'))": "☔",
	} {
		_, err := rollout.Step(t.Context(), obey(expression))
		wantFatal(t, err, text)
	}
	s.awaitLog(`models.py\", line`)
	if _, err := rollout.Step(t.Context(), obey("throw(wt.Retryable('busy'))")); model.IsFatal(err) || fmt.Sprint(err) != "busy" {
		t.Errorf("a retryable exception gave %v", err)
	}
	check(t, rollout.Close())
	_, err := s.Start(t.Context(), model.Start{Generation: 13})
	wantFatal(t, err, "ValueError: unlucky")
	_, err = s.Start(t.Context(), model.Start{})
	check(t, err)
	same(t, 0, len(s.lost()))
}

func TestPrintsReachTheLogAndHarmNothing(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Obedient"))
	rollout := s.begin()
	s.eval(rollout, `[print("plain"), print("\udcff ☔"), os.write(2, b"\xff\x1b[2J\0bar 1\rbar 2\n"), print("x" * 100_000, "end")] and None`)
	for _, text := range []string{"output=plain", "udcff ☔", `bar 1"`, `output="bar 2"`, "x end"} {
		s.awaitLog(text)
	}
	lines := "500_000"
	if testing.Short() { // as under the race detector, where a line costs far more
		lines = "50_000"
	}
	s.eval(rollout, `print("flood\n" * `+lines+`)`)
	check(t, s.Close())
	s.awaitLog("lines_dropped=")
}

func TestAFailedStartIsExplained(t *testing.T) {
	t.Parallel()
	python := needs.Python(t, "numpy")
	script := func(text string) []string { return []string{python, "-c", text} }
	for text, command := range map[string][]string{
		"command is empty":          nil,
		"executable file not found": {"no-such-program"},
		"status 1 before it called worldtick.serve; it printed: ModuleNotFoundError": script("import no_such_module"),
		"status 0 before it called worldtick.serve":                                  script("pass"),
		"needs an attribute info":                                                    script("import worldtick as w; w.serve(w.Model())"),
		"speaks protocol 99":                                                         script("import worldtick as w; w._server.VERSION = 99; m = w.Model(); m.info = w.Info(name='m', width=1, height=1, fps=1, frames=1); w.serve(m)"),
		"Info.fps is 'fast'":                                                         script("import worldtick as w; m = w.Model(); m.info = w.Info(name='m', width=1, height=1, fps='fast', frames=1); w.serve(m)"),
		"FileNotFoundError: weights.pt":                                              testModel(t, "BrokenLoad").Command,
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			wantFatal(t, model.Fatal(newSubject(t, process.Options{Command: command}).Load(t.Context())), text)
		})
	}
}

func TestAHungCallIsKilledAndItsStackLogged(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Obedient"))
	rollout := s.begin()
	pid := s.eval(rollout, "None").Fields["pid"]
	ctx, expire := context.WithCancelCause(t.Context())
	go func() {
		s.awaitLog("hanging")
		expire(context.DeadlineExceeded)
	}()
	_, err := rollout.Step(ctx, obey("print('hanging') or hold_the_interpreter(600)"))
	wantFatal(t, err, `did not finish "step" in time`)
	if !errors.Is(s.awaitLoss(), context.DeadlineExceeded) {
		t.Error("the loss does not say that time ran out")
	}
	s.awaitLog("most recent call first")
	awaitDeath(t, pid)
}

func TestAProgramThatNeverConnectsIsKilled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := newSubject(t, process.Options{Command: []string{"sleep", "600"}}).Describe(ctx)
	wantFatal(t, err, `did not finish "describe" in time`)
}

func TestOnlyAnIdleWorkerIsHeldToTheLivenessLimit(t *testing.T) {
	t.Parallel()
	mock := clock.NewMock()
	options := testModel(t, "Obedient")
	options.Clock = mock
	s := newSubject(t, options)
	rollout := s.begin()
	tickUntil := func(done func() bool) {
		eventually(t, "the clock has run enough", func() bool { mock.Add(process.DefaultLivenessTimeout / 4); return done() })
	}

	stepped := make(chan error, 1)
	go func() {
		_, err := rollout.Step(t.Context(), obey("print('compiling') or hold_the_interpreter(1) or stop_after_step()"))
		stepped <- err
	}()
	s.awaitLog("compiling")
	tickUntil(func() bool { return len(stepped) > 0 })
	check(t, <-stepped)

	tickUntil(func() bool { return len(s.lost()) > 0 })
	wantFatal(t, model.Fatal(s.awaitLoss()), "has not answered for 20s (the liveness limit)")
}

func TestAnIdleWorkerAnswersPings(t *testing.T) {
	t.Parallel()
	options := testModel(t, "Obedient")
	options.LivenessTimeout = 2 * time.Second
	s := newSubject(t, options)
	rollout := s.begin()
	time.Sleep(options.LivenessTimeout * 3 / 2)
	s.eval(rollout, "None")
}

func wantNothingLeft(t *testing.T, fields map[string]any) {
	t.Helper()
	awaitDeath(t, fields["pid"])
	for _, child := range fields["children"].([]any) {
		awaitDeath(t, child)
	}
	for _, path := range fields["paths"].([]any) {
		eventually(t, path.(string)+" is gone", func() bool {
			_, err := os.Stat(path.(string))
			return errors.Is(err, os.ErrNotExist)
		})
	}
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("skipped: only Linux can find a descendant that left its process group")
	}
}

func TestClosingLeavesNothing(t *testing.T) {
	needLinux(t)
	count := func() [3]int {
		descriptors, err := os.ReadDir("/proc/self/fd")
		check(t, err)
		maps, err := os.ReadFile("/proc/self/maps")
		check(t, err)
		return [3]int{runtime.NumGoroutine(), len(descriptors), strings.Count(string(maps), "worldtick-frames")}
	}
	s := newSubject(t, testModel(t, "Obedient"))
	before := count()
	rollout := s.begin()
	kept := s.eval(rollout, "spawn(step) or grey(1)")
	s.eval(rollout, "grey(2)").Release()
	check(t, s.Close())
	kept.Release()
	wantNothingLeft(t, kept.Fields)
	eventually(t, "goroutines, descriptors and mappings are as before", func() bool {
		now := count()
		return now[0] <= before[0] && now[1] <= before[1] && now[2] <= before[2]
	})
}

func TestAKilledServerLeavesNothing(t *testing.T) {
	needLinux(t)
	options := testModel(t, "Obedient")
	if os.Getenv("PLAY_THE_SERVER") != "" {
		s := newSubject(t, options)
		rollout := s.begin()
		fields := s.eval(rollout, "spawn(step)").Fields
		go func() {
			s.awaitLog("stuck")
			check(t, json.NewEncoder(os.Stdout).Encode(fields))
		}()
		s.eval(rollout, "print('stuck') or hold_the_interpreter(600)")
		return
	}
	t.Parallel()
	server := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), "PLAY_THE_SERVER=1")
	output, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	var fields map[string]any
	check(t, json.NewDecoder(bufio.NewReader(output)).Decode(&fields))
	check(t, server.Process.Kill())
	_ = server.Wait()
	wantNothingLeft(t, fields)
}
