package launch

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/live"
)

// play fills every place.
func (s *site) play(ctx context.Context) (players []*visitor) {
	for i := range s.sessions {
		v := &visitor{site: s, number: 1000 + i}
		err := v.connect(ctx, fields{}, v.upload())
		if err == nil {
			_, err = v.step(ctx)
		}
		if players = append(players, v); err != nil {
			s.t.Fatal(err)
		}
	}
	return players
}

// beGreedy makes offers that never connect and uploads that stall, from one address, until ctx ends.
func (s *site) beGreedy(ctx context.Context) {
	for live.Pause(ctx, 100*time.Millisecond) == nil {
		s.offer(ctx, address(2000), nil)
		s.stall(ctx, address(2000))
	}
}

// held is what a leak would make grow.
type held struct{ goroutines, descriptors, heap int }

func (s *site) held() held {
	s.ask(s.t.Context(), "", http.MethodGet, "/debug/pprof/heap?gc=1", "", nil)
	return held{s.metric("go_goroutines"), s.metric("process_open_fds"), s.metric("go_memstats_heap_alloc_bytes")}
}

func TestALaunch(t *testing.T) {
	const visitors, crasher = 300, 150
	s := open(t, limits{sessions: 4, waiting: visitors + 20, connections: 64, routeCalls: 1, offerBytes: 128 << 10, uploadBytes: 2 * mb})
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	idle := s.held()
	first, began := s.play(ctx), time.Now()

	crowd, ctx := errgroup.WithContext(ctx)
	greed, endGreed := context.WithCancel(ctx)
	defer endGreed()
	go s.beGreedy(greed)
	for _, v := range first {
		crowd.Go(func() error { _, _ = v.await(ctx, "closed"); return v.conn.CloseNow() })
	}
	var admitted, lost atomic.Int32
	takeTurn := func(v *visitor) error {
		if _, err := v.await(ctx, "admitted"); err != nil {
			return err
		}
		// Those who are admitted together may hear of it in any order.
		if turn := int(admitted.Add(1)); v.number >= turn+s.sessions {
			return fmt.Errorf("visitor %d had turn %d", v.number, turn)
		}
		defer v.leave(ctx)
		got, err := v.step(ctx)
		if err == nil && v.number == crasher {
			v.send(ctx, fields{"type": "reset", "inputs": fields{"sum": "crash"}})
			got, err = v.await(ctx, "closed")
		}
		if got.Reason == "model_failed" && v.complaint == model.ErrLost.Error() {
			lost.Add(1)
			return nil
		}
		return err
	}
	join := func(v *visitor) {
		err := v.connect(ctx, fields{}, v.upload())
		if err == nil {
			_, err = v.await(ctx, "waiting")
		}
		if err != nil {
			t.Fatal(err, context.Cause(ctx))
		}
	}
	// Of each five, the first reloads once the others stand behind.
	for number := 0; number < visitors; number += 5 {
		var group []*visitor
		for i := range 5 {
			group = append(group, &visitor{site: s, number: number + i})
			join(group[i])
		}
		_ = group[0].conn.CloseNow()
		join(group[0])
		for _, v := range group {
			crowd.Go(func() error { return takeTurn(v) })
		}
	}
	t.Logf("all are in line after %v", time.Since(began))
	for _, v := range first {
		v.send(ctx, fields{"type": "disconnect"})
	}
	if err := crowd.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("all have played after %v", time.Since(began))
	if n := int(lost.Load()); n < 1 || n > s.sessions {
		t.Errorf("the crash ended %d sessions", n)
	}
	if s.peak() > visitors*s.uploadBytes/2 {
		t.Error("the line's uploads seem to be in memory")
	}
	eventually(t, func() error {
		now := s.held()
		if now.goroutines > idle.goroutines+4 || now.descriptors > idle.descriptors+2 || now.heap > idle.heap+8*mb {
			return fmt.Errorf("the server had %+v, and now has %+v", idle, now)
		}
		return nil
	})
}

func TestMemoryAtEveryLimit(t *testing.T) {
	s := open(t, limits{sessions: 4, waiting: 20, spectators: 2, connections: 128, routeCalls: 4, offerBytes: 256 << 10, uploadBytes: 16 * mb})
	ctx := t.Context()
	viewers := s.play(ctx)
	for i := range s.spectators {
		v := &visitor{site: s, number: 3000 + i}
		if viewers = append(viewers, v); v.connect(ctx, fields{"watch": "", "lossless": true}, nil) != nil {
			t.Fatal("a spectator was refused")
		}
	}
	file := make([]byte, s.uploadBytes)
	for number := range s.waiting / 2 {
		v := &visitor{site: s, number: number}
		if err := v.connect(ctx, fields{}, file); err != nil || s.offer(ctx, address(100+number), file) != http.StatusOK {
			t.Fatal("there was no room in line: ", err)
		}
		viewers = append(viewers, v)
	}
	for _, v := range viewers {
		defer v.conn.CloseNow() //nolint:errcheck // The test is over.
		unfinished, _ := v.conn.Writer(ctx, websocket.MessageText)
		_, _ = unfinished.Write([]byte(strings.Repeat(" ", 250<<10)))
	}
	var load sync.WaitGroup
	var answered atomic.Int32
	for number := range 2 * s.routeCalls {
		load.Go(func() {
			if _, echo := s.ask(ctx, address(number), http.MethodPost, "/api/session/echo", "", file); len(echo) == len(file) {
				answered.Add(1)
			}
		})
	}
	for number := range 2 * s.connections {
		load.Go(func() { s.stall(ctx, address(number)) })
	}
	load.Wait()
	if status, text := s.ask(ctx, "", http.MethodGet, "/healthz", "", nil); status != http.StatusOK || int(answered.Load()) < s.routeCalls {
		t.Errorf("the health check got %d %s, and %d route calls were answered", status, text, answered.Load())
	}
	s.peak()
}
