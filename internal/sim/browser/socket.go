package browser

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/transport/ws"
)

// Socket is one connection over the WebSocket transport. Its methods belong on the loop.
type Socket struct {
	loop      *loop.Loop
	lane      loop.Lane
	page      Page
	raw       *network.Conn
	conn      *websocket.Conn
	hears     bool
	inspector *inspect.Socket
	format    format
	screen    screen
	speaker   speaker
	// reply takes the server's first message, and is then nil.
	reply  func(text []byte)
	closed bool
}

// NewSocket returns a client on a connection that has yet to be upgraded. Without `hears` it ignores sound.
func NewSocket(l *loop.Loop, lane loop.Lane, raw *network.Conn, page Page, hears bool, inspector *inspect.Socket) *Socket {
	return &Socket{loop: l, lane: lane, page: page, raw: raw, hears: hears, inspector: inspector, speaker: speaker{page: page}}
}

// Open upgrades the connection through a transport, says hello, and passes the
// answer or refusal to reply. It passes nil if none comes.
func (s *Socket) Open(url string, upgrade http.RoundTripper, hello []byte, reply func(text []byte)) {
	s.reply = reply
	go func() {
		defer s.post(s.ended)
		conn, _, err := websocket.Dial(context.Background(), url, &websocket.DialOptions{HTTPClient: &http.Client{Transport: upgrade}}) //nolint:bodyclose // the library owns it
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // it has failed or is closed
		conn.SetReadLimit(-1)
		s.post(func() {
			s.conn = conn
			s.Send(hello)
		})
		for {
			kind, data, err := conn.Read(context.Background())
			if err != nil {
				return
			}
			s.post(func() { s.receive(kind, data) })
		}
	}()
}

func (s *Socket) ended() {
	if s.reply != nil {
		s.reply(nil)
	} else {
		s.page.Ended()
	}
}

func (s *Socket) receive(kind websocket.MessageType, data []byte) {
	if kind == websocket.MessageText {
		s.inspector.Text(data)
	} else if s.inspector.Binary(data); len(data) < ws.HeaderBytes {
		return
	}
	if reply := s.reply; reply != nil {
		s.reply = nil
		if reply(data); !s.closed {
			s.page.Opened()
		}
		return
	}
	if kind == websocket.MessageText {
		var message format
		if json.Unmarshal(data, &message) != nil || message.Type != "format" {
			s.page.Message(data)
		} else {
			s.format = message
		}
		return
	}
	header, payload := ws.Split(data)
	s.tell(ws.Feedback{Type: "ack", Sequence: header.Sequence})
	if s.format.Video.Codec == "i420+zlib" {
		s.playLossless(header, payload)
	} else if header.Kind == ws.Frame {
		s.page.VideoArrived(len(payload))
		s.show(header, payload)
	} else if header.Kind == ws.Sound && s.hears {
		if err := s.speaker.play(s.loop.Now(), header.Ticks, payload); err != nil {
			s.page.Undecodable(header.Ticks, err)
		}
	}
}

func (s *Socket) show(header ws.Header, payload []byte) {
	picture, err := s.screen.decode(payload)
	if err != nil {
		s.page.Undecodable(header.Ticks, err)
		s.RequestKeyframe()
		return
	}
	s.page.Show(header.Ticks, picture, header.Keyframe)
}

func (s *Socket) tell(feedback ws.Feedback) {
	text, _ := json.Marshal(feedback)
	s.Send(text)
}

// Send never waits, since the connection's writes do not.
func (s *Socket) Send(text []byte) {
	if s.conn != nil {
		_ = s.conn.Write(context.Background(), websocket.MessageText, text) // a closed connection shows as Ended
	}
}

// RequestKeyframe asks for one, if any video has arrived.
func (s *Socket) RequestKeyframe() {
	if s.screen.decoder != nil {
		s.page.AskedForKeyframe()
		s.tell(ws.Feedback{Type: "keyframe"})
	}
}

// Close hangs up, after what was sent.
func (s *Socket) Close() {
	s.closed = true
	s.screen.close()
	s.speaker.close()
	_ = s.raw.Close()
}

// Vanish closes without a packet.
func (s *Socket) Vanish() {
	s.raw.Vanish()
	s.Close()
}

func (s *Socket) post(do func()) {
	s.loop.After(0, s.lane, func() {
		if !s.closed {
			do()
		}
	})
}
