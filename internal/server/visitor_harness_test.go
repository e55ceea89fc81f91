package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/server/ticket"
)

const longToken = "0123456789abcdef0123456789abcdef"

// playable makes black frames, and tells of each start.
type playable struct {
	*fakeModel
	starts chan model.Start
}

func newPlayable() playable {
	m := playable{newFakeModel(), make(chan model.Start, 100)}
	m.info.MaxRollouts = 4
	m.info.StartInputs = []model.StartInput{{Name: "image", Kind: model.FileInput}, {Name: "mask", Kind: model.FileInput}}
	m.info.Routes = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "[%s]", r.Header.Get(sessionHeader)) })
	return m
}

func (m playable) Start(_ context.Context, start model.Start) (model.Rollout, error) {
	m.starts <- start
	return m, nil
}

func (playable) Next() (int, bool) { return 1, true }

func (playable) Step(context.Context, *model.Step) (model.Chunk, error) {
	return model.Chunk{Tensor: tensor.New(tensor.Uint8, 1, 16, 16, 3), Layout: tensor.THWC}, nil
}

// site is a ready server on a port of its own.
type site struct {
	*Server
	t       *testing.T
	address string
}

func newSite(t *testing.T, config Config, m model.Model) site {
	s := newServer(t, config, m)
	listener, err := s.Listen()
	if err != nil {
		t.Fatal(err)
	}
	inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, listener) })
	if err := s.WaitReady(t.Context()); err != nil {
		t.Fatal(err)
	}
	return site{s, t, listener.Addr().String()}
}

func sign(t *testing.T, held ticket.Ticket) string {
	if held.Expires.IsZero() {
		held.Expires = time.Now().Add(time.Hour)
	}
	text, err := held.Sign(longToken)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

type fields = map[string]any

// visitor is a client on a WebSocket.
type visitor struct {
	t    *testing.T
	conn *websocket.Conn
}

func (s site) dial(path string, headers ...string) (visitor, int) {
	header := http.Header{}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		header.Set(name, value)
	}
	conn, answer, err := websocket.Dial(s.t.Context(), "ws://"+s.address+path, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // Dial does.
	if answer == nil {
		s.t.Fatal(err)
	}
	if err == nil {
		context.AfterFunc(s.t.Context(), func() { _ = conn.CloseNow() })
	}
	return visitor{s.t, conn}, answer.StatusCode
}

func (s site) visit(hello fields, headers ...string) visitor {
	v, _ := s.dial("/api/websocket", headers...)
	hello["type"] = "hello"
	v.send(hello)
	return v
}

func (v visitor) send(message fields) {
	text, _ := json.Marshal(message)
	_ = v.conn.Write(v.t.Context(), websocket.MessageText, text)
}

func (v visitor) upload(data string) visitor {
	_ = v.conn.Write(v.t.Context(), websocket.MessageBinary, []byte(data))
	return v
}

// await returns the next message of a type. It fails on an ending that was not asked for.
func (v visitor) await(kind string, parts ...string) fields {
	v.t.Helper()
	ctx, cancel := context.WithTimeout(v.t.Context(), 30*time.Second)
	defer cancel()
	for {
		form, text, err := v.conn.Read(ctx)
		if err != nil {
			v.t.Fatalf("waiting for %s: %v", kind, err)
		}
		var message fields
		if form != websocket.MessageText || json.Unmarshal(text, &message) != nil {
			continue
		}
		switch message["type"] {
		case kind:
			for _, part := range parts {
				if !strings.Contains(string(text), part) {
					v.t.Errorf("%s is missing from %s", part, text)
				}
			}
			return message
		case "answer", "refused", "closed":
			if message["type"] != "answer" || kind == "refused" {
				v.t.Fatalf("waiting for %s, got %s", kind, text)
			}
		}
	}
}

// play returns the answer, once the model has made a step.
func (v visitor) play() fields {
	v.t.Helper()
	answer := v.await("answer")
	v.send(fields{"type": "action", "event": "step"})
	v.await("format")
	return answer
}

func (v visitor) leave() {
	v.t.Helper()
	v.send(fields{"type": "disconnect"})
	v.await("closed")
}
