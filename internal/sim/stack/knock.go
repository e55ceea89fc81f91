package stack

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/link"
)

// patience is longer than the server waits for a hello, or for a first byte.
const patience = 13 * time.Second

func (s *full) Knock(caller Caller, action *scenario.Action, answered func(Answer)) {
	switch action.Do {
	case scenario.Hello:
		s.sayHello(&caller, action.Payload(), action.Uploaded(), answered)
	case scenario.TCP:
		s.sendBytes(&caller, action.Payload())
	default:
		s.watchAndDelete(caller, string(action.Payload()), answered)
	}
}

// sendBytes does nothing on a server with no shared port.
func (s *full) sendBytes(caller *Caller, data []byte) {
	if s.port == nil {
		return
	}
	exchange(caller, func() func() {
		way := s.wayOf(caller)
		if conn, err := s.port.Dial(caller.address(), way.tcp(way.host)); err == nil {
			defer conn.Close()
			if len(data) > 0 {
				go func() { _, _ = conn.Write(data) }() // the server may hang up first
			}
			began, reply := time.Now(), make([]byte, len("HTTP/"))
			_ = conn.SetReadDeadline(began.Add(patience))
			size, _ := io.ReadFull(conn, reply)
			s.inspector.Sorted(data, string(reply[:size]), time.Since(began), time.Duration(s.stoppingSince.Load()))
		}
		return func() {}
	})
}

func (s *full) watchAndDelete(caller Caller, offer string, answered func(Answer)) {
	exchange(&caller, func() func() {
		answer, r, seat := s.watch(&caller, "/whep", offer, true)
		if location, err := url.Parse(r.header.Get("Location")); err == nil && answer.Refusal == "" {
			s.loop.Park(caller.Lane + 2)
			remove := func() int {
				return s.serve(&caller, s.newRequest(&caller, http.MethodDelete, location.Path, "", nil)).status
			}
			seat.Delete(remove)
		}
		return func() { answered(answer) }
	})
}

// sayHello reads a socket up to an answer, or after a refusal to its end.
func (s *full) sayHello(caller *Caller, hello []byte, uploads [][]byte, answered func(Answer)) {
	near, far := s.network.Connect(caller.Client, caller.Link, caller.Lane+2)
	inspector, began := s.inspector.NewSocket(caller.Name, hello, uploads), s.loop.Now()
	onLoop := func(do func()) { s.loop.After(0, caller.Lane+4, do) }
	s.loop.After(patience, caller.Lane+5, func() { _ = near.Close() })
	go func() {
		defer near.Close()
		ctx, client := context.Background(), &http.Client{Transport: upgrader{s, *caller, near, far}}
		conn, _, err := websocket.Dial(ctx, s.url(caller, "/api/websocket"), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library owns it
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // it has failed or is closed
		sendHello(conn, hello, uploads)
		_, text, err := conn.Read(ctx)
		if err == nil {
			answer, _ := s.readAnswer(text)
			onLoop(func() {
				if inspector.Text(text); inspector.Seat != nil && isPrompt(caller.Link, began) {
					inspector.Seat.LeftWithin(300 * time.Millisecond)
				}
				answered(answer)
			})
			if answer.Refusal == "" {
				return
			}
			_, _, err = conn.Read(ctx)
		}
		onLoop(func() {
			inspector.Ended(websocket.CloseStatus(err) == websocket.StatusNormalClosure, isPrompt(caller.Link, began))
		})
	}()
}

// sendHello leaves a failure for the next read to report.
func sendHello(conn *websocket.Conn, hello []byte, uploads [][]byte) {
	ctx := context.Background()
	if len(hello) > 0 {
		_ = conn.Write(ctx, websocket.MessageText, hello)
	}
	for _, data := range uploads {
		_ = conn.Write(ctx, websocket.MessageBinary, data)
	}
	if len(hello) > 0 {
		_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"heartbeat"}`))
	}
}

// isPrompt reports whether a link has delivered everything within a moment, since an instant.
func isPrompt(l *link.Link, since time.Duration) bool {
	for _, direction := range []link.Direction{link.Up, link.Down} {
		if c, changed := l.Steady(direction); changed > since || c.Loss > 0 || c.Rate < 50e6 || c.Delay+c.Jitter > 100*time.Millisecond {
			return false
		}
	}
	return true
}
