package ws

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream"
)

const frameTicks, frameTime, frameSamples = 5625, 62500 * time.Microsecond, 1000

// rig is a server on virtual time, where a leaked goroutine fails the test. It stands in for its one session too.
type rig struct {
	t     *testing.T
	hub   *stream.Hub
	conns chan net.Conn
	done  chan struct{}

	mu        sync.Mutex
	transport session.Transport
	events    []string
	played    int64
	held      atomic.Int64
}

func virtually(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		info := &model.Info{Width: 64, Height: 48, Rate: timeline.FPS(16), Audio: model.Audio{Rate: 16000, Channels: 1}}
		r := &rig{t: t, conns: make(chan net.Conn), done: make(chan struct{})}
		r.hub = stream.NewHub(stream.Config{MinBitrate: 1e5, StartBitrate: 1e6, MaxBitrate: 4e6, KeyframeInterval: time.Second / 2, MaxSpectators: 2},
			stream.Options{Logger: slog.New(slog.DiscardHandler), Info: func() (*model.Info, bool) { return info, true }})
		server := &http.Server{Handler: r, ReadHeaderTimeout: time.Second}
		go func() { _ = server.Serve(r) }()
		test(r)
		r.hub.Close()
		server.Close()
		if r.held.Load() != 0 {
			t.Errorf("%d frames were not released", r.held.Load())
		}
	})
}

func (r *rig) Accept() (net.Conn, error) {
	if conn, ok := <-r.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (r *rig) Close() error   { close(r.conns); return nil }
func (r *rig) Addr() net.Addr { return &net.TCPAddr{} }

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	socket, err := New(r.hub, 1000).Accept(w, request)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var files []byte
	hello, err := socket.ReadHello(ctx, 200)
	if err == nil {
		files, err = io.ReadAll(socket.Uploads(ctx))
	}
	if err == nil && hello.Watch != nil {
		_, err = socket.Watch(0)
	} else if err == nil {
		err = socket.Play(func(transport session.Transport) (stream.Session, any, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.transport = transport
			transport.Send([]byte(`{"type":"early"}`))
			return r, map[string]string{"type": "answer", "files": string(files)}, nil
		})
	}
	if err != nil {
		socket.Refuse(400, map[string]string{"error": err.Error()})
	}
}

func (r *rig) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *rig) seen() []string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

func (r *rig) Opened()               { r.note("opened") }
func (r *rig) Message(data []byte)   { r.note(string(data)) }
func (r *rig) Lost()                 { r.note("lost") }
func (r *rig) Session() int          { return 1 }
func (r *rig) Done() <-chan struct{} { return r.done }
func (r *rig) Reason() string        { return "model_failed" }

func (r *rig) playOne() {
	r.played++
	r.held.Add(1)
	r.transport.Play(session.Frame{RTP: uint32(r.played * frameTicks), Picture: picture{r, r.played}})
}

func (r *rig) play(frames int) {
	for range frames {
		r.playOne()
		time.Sleep(frameTime)
	}
	synctest.Wait()
}

type picture struct {
	rig    *rig
	number int64
}

func (p picture) Audio() []float32 { return slices.Repeat([]float32{0.25}, frameSamples) }

func (p picture) Release() { p.rig.held.Add(-1) }

func (p picture) I420() (*media.I420, error) {
	image := media.NewI420(64, 48)
	for i := range image.Pix {
		image.Pix[i] = byte(i*i/977 + int(p.number)*(i%13))
	}
	return image, nil
}

type received struct {
	Header
	payload []byte
}

// client's fields may be read after synctest.Wait.
type client struct {
	*websocket.Conn
	silent atomic.Bool
	texts  []map[string]any
	// mu guards got, which a timer can add to at any time.
	mu    sync.Mutex
	got   map[Kind][]received
	last  uint32
	ended error
}

// dial sends strings as text and bytes as binary.
func (r *rig) dial(messages ...any) *client {
	near, far := net.Pipe()
	r.conns <- far
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
	conn, _, err := websocket.Dial(context.Background(), "ws://pipe/", &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}) //nolint:bodyclose // the library owns it
	if err != nil {
		r.t.Fatal(err)
	}
	c := &client{Conn: conn, got: map[Kind][]received{}}
	r.t.Cleanup(func() { _ = c.CloseNow() })
	go c.listen()
	for _, message := range messages {
		c.send(message)
	}
	synctest.Wait()
	return c
}

func (c *client) send(message any) {
	if data, binary := message.([]byte); binary {
		_ = c.Write(context.Background(), websocket.MessageBinary, data)
	} else {
		_ = c.Write(context.Background(), websocket.MessageText, []byte(message.(string)))
	}
}

func (c *client) ack(sequence uint32) {
	text, _ := json.Marshal(Feedback{"ack", sequence})
	c.send(string(text))
}

func (c *client) listen() {
	for {
		kind, data, err := c.Read(context.Background())
		if c.ended = err; err != nil {
			return
		}
		if kind == websocket.MessageText {
			var message map[string]any
			_ = json.Unmarshal(data, &message)
			c.texts = append(c.texts, message)
			continue
		}
		header, payload := Split(data)
		c.mu.Lock()
		c.got[header.Kind], c.last = append(c.got[header.Kind], received{header, payload}), header.Sequence
		c.mu.Unlock()
		if !c.silent.Load() {
			go c.ack(header.Sequence) // a pipe has no buffer
		}
	}
}

func (c *client) of(kind Kind) []received {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.got[kind]
}

func (c *client) types() (types []any) {
	for _, message := range c.texts {
		types = append(types, message["type"])
	}
	return types
}

func (c *client) keyframes() (numbers []uint32) {
	for _, frame := range c.of(Frame) {
		if frame.Keyframe {
			numbers = append(numbers, frame.Ticks/frameTicks)
		}
	}
	return numbers
}
