package e2e

import (
	"flag"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	soakCycles   = flag.Int("soak.cycles", 0, "connect and disconnect this many times")
	soakDuration = flag.Duration("soak.duration", 0, "play ten sessions for this long")

	raceBuild = built(raceName, "./cmd/worldtick", "-race")
)

const soakSessions, raceName = 10, "worldtick-race"

// usage is what a server holds, after a garbage collection.
type usage struct{ goroutines, descriptors, heapMB, residentMB float64 }

func (u usage) String() string {
	return fmt.Sprintf("%.0f goroutines, %.0f descriptors, heap %.1f MB, resident %.0f MB", u.goroutines, u.descriptors, u.heapMB, u.residentMB)
}

// usage takes the least of a few readings, which leaves out what is only passing.
func (s *server) usage() usage {
	var readings [4][]float64
	for range 3 {
		s.get("/debug/pprof/heap?gc=1")
		for i, series := range []string{"go_goroutines", "process_open_fds", "go_memstats_heap_alloc_bytes", "process_resident_memory_bytes"} {
			readings[i] = append(readings[i], s.metric(series))
		}
	}
	return usage{slices.Min(readings[0]), slices.Min(readings[1]), slices.Min(readings[2]) / 1e6, slices.Min(readings[3]) / 1e6}
}

// isFlatSince allows 1 MB of heap, a kilobyte for each of a thousand sessions.
// The resident size, which has the encoder's memory too, moves with the allocators.
func (u usage) isFlatSince(base usage) bool {
	return u.goroutines <= base.goroutines && u.descriptors <= base.descriptors &&
		u.heapMB <= base.heapMB*1.05+1 && u.residentMB <= base.residentMB*1.25+16
}

func (s *server) requireFlat(base usage) {
	s.t.Helper()
	s.t.Logf("before: %v", base)
	if strings.HasSuffix(s.command.Path, raceName) {
		// Most of it is the race detector's own records, so the plain build answers for the resident size.
		base.residentMB = math.Inf(1)
	}
	now := s.usage()
	for deadline := time.Now().Add(20 * time.Second); !now.isFlatSince(base) && time.Now().Before(deadline); now = s.usage() {
		time.Sleep(200 * time.Millisecond)
	}
	s.t.Logf("after:  %v", now)
	if !now.isFlatSince(base) {
		_, stacks := s.get("/debug/pprof/goroutine?debug=1")
		s.t.Errorf("the server grew; its goroutines:\n%s", stacks)
	}
}

// soakServer returns a server and what it holds before its first player.
func soakServer(t *testing.T, binary string) (*server, usage) {
	s := serveCommand(t, exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--ice-bind", "127.0.0.1", "--pprof",
		"--max-sessions", fmt.Sprint(soakSessions), "--perf-log-every", "0", "--log-level", "warn", "--drain-timeout", "0s",
		"--profile", t.TempDir()+"/profile.jsonl", "--silence-timeout", "6s",
		"--model", "pattern", "--model-opt", "step_time=5ms", "--model-opt", "dtype=uint8")).waitReady()
	t.Cleanup(func() {
		s.terminate()
		if code := s.exitCode(); code != 0 || strings.Contains(s.output.String(), "DATA RACE") {
			t.Errorf("the server exited with %d", code)
		}
	})
	return s, s.usage()
}

// requireIdle waits until no more goroutines and descriptors are held than at the start.
func (s *server) requireIdle(fresh usage) usage {
	s.t.Helper()
	s.waitMetric(active, 0)
	eventually(s.t, fmt.Sprintf("the server to be back at %v", fresh), func() bool {
		return s.metric("go_goroutines") <= fresh.goroutines && s.metric("process_open_fds") <= fresh.descriptors
	})
	return s.usage()
}

// visit connects once, and leaves in one of four ways.
func visit(t *testing.T, s *server, way int) {
	c := newClient(t)
	defer c.close()
	var got answer
	eventually(t, "a free place", func() bool {
		got = c.offer(t, s.url+offerPath, "")
		return got.status != http.StatusConflict
	})
	c.join(t, got)
	if way&1 == 0 {
		c.act("keydown", "w")
		c.waitFrames(t, 1)
	}
	if way&2 == 0 {
		c.send(message{"type": "disconnect"})
		c.waitMessage(t, "closed")
	}
}

func TestAFewVisitsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	s, fresh := soakServer(t, worldtick(t))
	for way := range 8 {
		visit(t, s, way)
	}
	s.requireIdle(fresh)
}

// onBothBuilds soaks the binary as it is shipped, and beside it one with the race detector.
func onBothBuilds(t *testing.T, asked bool, soak func(*testing.T, *server, usage)) {
	if !asked {
		t.Skip("skipped: run it with make soak")
	}
	for name, binary := range map[string]string{"plain": worldtick(t), "race": raceBuild(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, fresh := soakServer(t, binary)
			soak(t, s, fresh)
		})
	}
}

func TestSoakCycles(t *testing.T)      { onBothBuilds(t, *soakCycles > 0, comeAndGo) }
func TestSoakTenSessions(t *testing.T) { onBothBuilds(t, *soakDuration > 0, playTogether) }

func comeAndGo(t *testing.T, s *server, fresh usage) {
	cycles := *soakCycles
	// The first visits fill pools and grow stacks.
	warmup := max(cycles/10, 4)
	for way := range warmup {
		visit(t, s, way)
	}
	base := s.requireIdle(fresh)
	for way := range cycles {
		visit(t, s, way)
	}
	s.requireIdle(fresh)
	s.requireFlat(base)
	s.waitMetric(opened, float64(warmup+cycles))
}

func playTogether(t *testing.T, s *server, fresh usage) {
	players := make([]*client, soakSessions)
	for i := range players {
		players[i], _ = play(t, s.url)
	}
	playFor := func(duration time.Duration) {
		for end := time.Now().Add(duration); time.Now().Before(end); {
			for _, event := range []string{"keydown", "keyup"} {
				for _, player := range players {
					player.act(event, "w")
				}
				time.Sleep(400 * time.Millisecond)
			}
		}
	}
	playFor(*soakDuration / 5)
	base := s.usage()
	playFor(*soakDuration * 4 / 5)
	s.requireFlat(base)
	for i, player := range players {
		player.waitFrames(t, 1)
		if problems := slices.Concat(player.messages("error"), player.messages("closed")); len(problems) > 0 {
			t.Errorf("player %d got %v", i, problems)
		}
		t.Logf("player %d received %d frames", i, player.frames.Load())
		player.send(message{"type": "disconnect"})
	}
	s.requireIdle(fresh)
}
