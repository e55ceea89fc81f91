package stack

import (
	"bufio"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/browser"
	"github.com/worldtick/worldtick/internal/sim/network"
)

// dialSocket connects over the WebSocket transport, through the real handler.
func (s *full) dialSocket(call Call) Line {
	near, far := s.network.Connect(call.Client, call.Link, call.Lane+2)
	hello := call.fields("hello")
	if call.Watch != 0 {
		hello["watch"] = s.idOf(call.Watch)
	}
	if call.Quirks.Has(scenario.Lossless) {
		hello["lossless"] = true
	}
	text, _ := json.Marshal(hello)
	socket := browser.NewSocket(s.loop, call.Lane+4, near, call.Page, call.Sound, s.inspector.NewSocket(call.Name, text, nil))
	socket.Open(s.url(&call.Caller, "/api/websocket"), upgrader{s, call.Caller, near, far}, text, func(text []byte) {
		answer, _ := s.readAnswer(text)
		if answer.Refusal == "" && call.Watch != 0 {
			answer.Session = call.Watch
		}
		call.Page.Answered(answer)
	})
	return socket
}

// upgrader carries the opening request, and hands the two ends of a connection to the two sides.
type upgrader struct {
	*full
	caller    Caller
	near, far *network.Conn
}

func (u upgrader) RoundTrip(sent *http.Request) (*http.Response, error) {
	request := u.newRequest(&u.caller, http.MethodGet, sent.URL.Path, "", nil)
	request.Header = sent.Header
	up, down := u.caller.streams()
	answered := make(chan *http.Response, 1)
	writer := &hijackable{ResponseRecorder: httptest.NewRecorder(), conn: u.far}
	writer.respond = sync.OnceFunc(func() {
		response := writer.Result()
		response.Body = u.near
		down.Send(func() { answered <- response })
	})
	up.Send(func() {
		go func() {
			u.Handler().ServeHTTP(writer, request)
			writer.respond()
		}()
	})
	select {
	case response := <-answered:
		return response, nil
	case <-u.near.Closed():
		return nil, net.ErrClosed
	}
}

type hijackable struct {
	*httptest.ResponseRecorder
	conn    net.Conn
	respond func()
}

func (h *hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	h.respond()
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), bufio.NewWriter(h.conn)), nil
}
