package launch

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"
)

var small = limits{sessions: 2, waiting: 1, connections: 16, routeCalls: 1, offerBytes: 4096, uploadBytes: 16}

func (s *site) must(_ message, err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func TestEachWorkerHasItsCardAndCrashesAlone(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	s := open(t, small, "--devices", "3,5", "--log-level", "info")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	players := s.play(ctx)
	players[0].send(ctx, fields{"type": "reset", "inputs": fields{"sum": "crash"}})
	s.must(players[0].await(ctx, "closed"))
	players[1].send(ctx, fields{"type": "reset"})
	s.must(players[1].await(ctx, "reset_ack"))
	s.must(players[1].await(ctx, "chunk_done"))
	if log := s.Stop(); !strings.Contains(log, `worker=0 output="playing on card 3"`) || !strings.Contains(log, `worker=1 output="playing on card 5"`) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestReloadOutlivesABrokenEditAndKeepsTheLine(t *testing.T) {
	s := open(t, small, "--reload")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	players, waiting := s.play(ctx), &visitor{site: s}
	s.must(message{}, waiting.connect(ctx, fields{}, waiting.upload()))
	source, _ := os.ReadFile(s.script)
	s.must(message{}, os.WriteFile(s.script, []byte("open(__file__ + '.ran', 'w'); raise SystemExit(1)"), 0o600))
	if got, err := players[0].await(ctx, "closed"); got.Reason != "shutdown" {
		t.Fatalf("the player got %+v, %v", got, err)
	}
	eventually(t, func() error { _, err := os.Stat(s.script + ".ran"); return err })

	s.must(message{}, os.WriteFile(s.script, []byte(strings.Replace(string(source), "return np.", `step.fields["edit"] = "new"; return np.`, 1)), 0o600))
	s.must(waiting.await(ctx, "admitted"))
	if got, err := waiting.step(ctx); got.Edit != "new" {
		t.Errorf("after the edit the visitor got %+v, %v", got, err)
	}
}
