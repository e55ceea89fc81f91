package session_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/session"
)

// behind admits a waiting player whose session handles nothing for the next second.
func (r *rig) behind(request session.Request) *session.Conn {
	r.t.Helper()
	c := &stuckClient{free: make(chan struct{})}
	request.Transport = c
	conn, err := r.Admit(request)
	if err != nil {
		r.t.Fatal(err)
	}
	conn.Opened()
	synctest.Wait()
	time.AfterFunc(time.Second, func() { close(c.free) })
	return conn
}

func slowFiles() error { time.Sleep(time.Second); return nil }

func TestAPlaceTokenAdmitsNobodyBeforeTheFirstLoadOrOnceTheServerIsLeaving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.load = func(context.Context) error { time.Sleep(time.Second); return nil }
		drained, stopped := serve(t, m, nil), serve(t, m, nil)
		drained.refuses(session.Request{Place: "old", Resume: "old"}, session.ErrNotReady)
		pass(time.Second)
		first, second := drained.join(session.Request{}), stopped.join(session.Request{})
		drained.Drain()
		drained.refuses(session.Request{Place: first.PlaceToken()}, session.ErrNotReady)
		_ = stopped.stop()
		stopped.refuses(session.Request{Place: second.PlaceToken(), Resume: "old"}, session.ErrNotReady)
	})
}

func TestUnknownVisitorsDoNotCountAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxSessions, c.MaxPerVisitor = 3, 1 })
		for range 3 {
			if _, err := r.offer(session.Request{}); err != nil {
				t.Fatal(err)
			}
		}
		r.refuses(session.Request{Visitor: "known"}, session.ErrFull)
	})
}

func TestATicketLimitsTimeOnAServerWithNoLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, newGrey(), nil).join(session.Request{TimeLimit: time.Second})
		pass(time.Second)
		wantLines(t, c.with("closed"), `{"type":"closed","reason":"time_limit"}`)
	})
}

func TestATokenNeverAttachesAPlayerToASessionThatItsLossWillEnd(t *testing.T) {
	for name, c := range map[string]struct {
		grace          time.Duration
		opened, inLine bool
		sameSession    bool
	}{
		"a world that waits": {time.Minute, true, false, true},
		"no grace":           {0, true, false, false},
		"never connected":    {time.Minute, false, false, false},
		"in line":            {time.Minute, true, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := serve(t, newGrey(), func(config *session.Config) {
				config.ResumeGrace, config.MaxWaiting, config.MaxPerVisitor = c.grace, 1, 1
			})
			var old *session.Conn
			if c.inLine {
				r.join(session.Request{})
				old = r.behind(session.Request{Visitor: "me"})
			} else {
				old, _ = r.offer(session.Request{Visitor: "me", LoadFiles: slowFiles})
			}
			if c.opened {
				old.Opened()
			}
			old.Lost()
			back := r.join(session.Request{Visitor: "me", Place: old.PlaceToken()})
			pass(2 * time.Second)
			if back.Reason() != "" || (back.Session() == old.Session()) != c.sameSession {
				t.Errorf("%s: session %d became %d, and ended with %q", name, old.Session(), back.Session(), back.Reason())
			}
		})
	}
}

func TestAKeptSpotIsGivenBackEvenIfTheLineHasFilledUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting = 1 })
		r.join(session.Request{})
		left := r.join(session.Request{})
		left.Lost()
		synctest.Wait()
		later := r.join(session.Request{})
		back := r.join(session.Request{Place: left.PlaceToken()})
		wantLines(t, []string{back.position(), later.position()}, `{"type":"waiting","position":1}`, `{"type":"waiting","position":2}`)
	})
}

func TestTheOldestOfferOfTheGreediestVisitorGivesWay(t *testing.T) {
	// Each letter is an offer of that visitor, oldest first, and the capital gives way.
	for _, offers := range []string{"Aabb", "Abba", "aaBbb", "Aaabb", "cAa", "abc"} {
		synctest.Test(t, func(t *testing.T) {
			r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting = len(offers) - 1 })
			var conns []*session.Conn
			for _, visitor := range strings.ToLower(offers) {
				conn, _ := r.offer(session.Request{Visitor: string(visitor)})
				conns = append(conns, conn)
			}
			_, _ = r.offer(session.Request{Visitor: "newcomer"})
			for i, conn := range conns {
				if gaveWay := conn.Reason() != ""; gaveWay != (offers[i] < 'a') {
					t.Errorf("%s: offer %d ended with %q", offers, i, conn.Reason())
				}
			}
		})
	}
}

func TestAnOfferGivesWayOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxSessions = 2 })
		for range 2 {
			_, _ = r.offer(session.Request{Visitor: "greedy", LoadFiles: slowFiles})
		}
		r.join(session.Request{Visitor: "first"})
		r.refuses(session.Request{Visitor: "second"}, session.ErrFull)
	})
}

func TestAnOfferThatNeverConnectedCountsForAMinute(t *testing.T) {
	for after, want := range map[time.Duration]error{time.Minute: nil, time.Minute + 1: session.ErrFull} {
		synctest.Test(t, func(t *testing.T) {
			r := serve(t, newGrey(), nil)
			failed, _ := r.offer(session.Request{Visitor: "greedy"})
			failed.Lost()
			pass(after)
			_, _ = r.offer(session.Request{Visitor: "greedy"})
			if _, err := r.offer(session.Request{Visitor: "newcomer"}); !errors.Is(err, want) {
				t.Errorf("after %v: %v", after, err)
			}
		})
	}
}

func TestNobodyWhoHasBeenSentAwayIsGivenAPlace(t *testing.T) {
	for name, sendAway := range map[string]func(*rig, *grey, *client){
		"a drain":           func(r *rig, _ *grey, player *client) { r.Drain(); player.Lost() },
		"a stop":            func(r *rig, _ *grey, _ *client) { go func() { _ = r.stop() }() },
		"a new declaration": func(r *rig, m *grey, _ *client) { m.info.Name = "silver"; r.Reload() },
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newGrey()
			r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 1 })
			player := r.join(session.Request{})
			waiter := r.behind(session.Request{})
			sendAway(r, m, player)
			pass(500 * ms)
			active := r.Status().Active
			if pass(time.Second); active != 0 || waiter.Reason() != "shutdown" {
				t.Errorf("%s: %d places were taken, and the waiter ended with %q", name, active, waiter.Reason())
			}
		})
	}
}

func TestTheFilesOfASessionThatHasEndedAreNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 1 })
		player := r.join(session.Request{})
		waiter := r.behind(session.Request{LoadFiles: func() error { m.add("read"); return nil }})
		waiter.Lost()
		player.Lost()
		pass(time.Second)
		wantLines(t, append(m.with("read"), m.with("start")...), "start 1")
	})
}

func TestAConnectionThatComesJustAfterItsSessionsEndIsHungUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting = 1 })
		r.join(session.Request{})
		waiter := r.behind(session.Request{})
		waiter.Message([]byte(`{"type":"disconnect"}`))
		late := r.join(session.Request{Place: waiter.PlaceToken()})
		pass(time.Second)
		wantLines(t, late.with(""), "hung up")
	})
}

func TestOnlyStaysThatPlayersEndedGoIntoTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 1 })
		_, _ = r.offer(session.Request{})
		pass(time.Minute)
		for _, interrupt := range []func(){r.Reload, func() { m.lost <- errors.New("killed") }} {
			r.join(session.Request{})
			pass(5 * time.Second)
			interrupt()
			pass(time.Second)
		}
		r.join(session.Request{})
		wantLines(t, r.join(session.Request{}).with("waiting"), `{"type":"waiting","position":1}`)
	})
}

func TestNeitherAGameNorAnOfferThatTheServerEndedCountsAgainstAVisitor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, regular := serve(t, newGrey(), nil), session.Request{Visitor: "regular"}
		r.join(regular).Lost()
		synctest.Wait()
		_, _ = r.offer(regular)
		r.Reload()
		pass(time.Second)
		_, _ = r.offer(regular)
		r.refuses(session.Request{Visitor: "newcomer"}, session.ErrFull)
	})
}

func TestAKeptSpotIsGivenBackOnceAndAResumeTokenIsNoWayIntoTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting, c.ResumeGrace = 1, time.Minute })
		r.join(session.Request{})
		left := r.join(session.Request{})
		r.refuses(session.Request{Resume: left.ResumeToken()}, session.ErrUnknownResume)
		left.Lost()
		synctest.Wait()
		r.join(session.Request{Place: left.PlaceToken()})
		r.refuses(session.Request{Place: left.PlaceToken()}, session.ErrFull)
	})
}

func TestTwoSessionsDrawDifferentSeedsAndNoResumeTokenUnlessOneIsOfUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLamp(16, 4, 0)
		r := serve(t, m, func(c *session.Config) { c.MaxSessions = 2 })
		first, _ := r.join(session.Request{}), r.join(session.Request{})
		if starts := m.with("start"); starts[0][len("start 1"):] == starts[1][len("start 2"):] || first.ResumeToken() != "" {
			t.Errorf("%q, and the token %q", starts, first.ResumeToken())
		}
	})
}

func TestATransportMayReuseAMessagesMemoryAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, _ := serve(t, newGrey(), nil).offer(session.Request{LoadFiles: slowFiles})
		message := []byte(`{"type":"disconnect"}`)
		conn.Message(message)
		clear(message)
		pass(time.Second)
		wantLines(t, []string{conn.Reason()}, "disconnected")
	})
}
