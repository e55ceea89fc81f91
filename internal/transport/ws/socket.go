// Package ws carries sessions over WebSockets, for paths that pass only HTTP.
// docs/reference/websocket.md has the wire format.
//
// The server accepts a Socket, reads its hello and any uploads, and then calls
// one of Play, Watch and Refuse. The socket lives on after the HTTP handler.
package ws

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/internal/stream"
)

const (
	// flushTimeout bounds the wait for the last messages to leave.
	flushTimeout = 2 * time.Second
	maxFiles     = 64
)

// The faults of a hello.
var (
	ErrBadHello      = errors.New("bad hello")
	ErrHelloTooLarge = errors.New("the hello is too large")
)

// Endpoint is the server's side of every WebSocket. Closing its Hub closes them.
type Endpoint struct {
	hub *stream.Hub
	// messageBytes is just over the session's limit, so that the session refuses a longer message by name.
	messageBytes int64
}

// New takes the session's limit on a message.
func New(hub *stream.Hub, maxMessageBytes int) *Endpoint {
	return &Endpoint{hub, max(int64(maxMessageBytes), maxFeedbackBytes) + 1}
}

// Socket is one client's connection.
type Socket struct {
	*Endpoint
	conn *websocket.Conn
	// raw is for deadlines. The library's own close the connection, with no way to say why.
	raw      net.Conn
	lossless bool
	// upload is the binary message being read, and owed the bytes of files yet to come.
	upload io.Reader
	owed   int64
}

// Accept upgrades a request, whose origin the caller has checked. On an error it has answered.
func (e *Endpoint) Accept(w http.ResponseWriter, r *http.Request) (*Socket, error) {
	hijacker := &hijacker{ResponseWriter: w}
	conn, err := websocket.Accept(hijacker, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	return &Socket{Endpoint: e, conn: conn, raw: hijacker.conn}, nil
}

type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	h.conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffers, err
}

// Hello is a client's first message.
type Hello struct {
	// JSON is all of it, for the fields that it shares with an offer.
	JSON  []byte `json:"-"`
	Type  string `json:"type"`
	Token string `json:"token"`
	// Watch is nil for a player.
	Watch    *string `json:"watch"`
	Lossless bool    `json:"lossless"`
	Files    []File  `json:"files"`
}

// File is a start input whose bytes follow the hello.
type File struct {
	Input     string `json:"input"`
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
}

// ReadHello reads the first message, of at most maxBytes. If ctx ends first, it returns the cause.
func (s *Socket) ReadHello(ctx context.Context, maxBytes int) (Hello, error) {
	var hello Hello
	err := s.readUntil(ctx, func() error {
		kind, reader, err := s.conn.Reader(context.Background())
		if err != nil {
			return err
		}
		if kind != websocket.MessageText {
			return fmt.Errorf(`%w: the first message is binary; send the text {"type":"hello"}`, ErrBadHello)
		}
		hello.JSON, err = io.ReadAll(io.LimitReader(reader, int64(maxBytes)+1))
		return err
	})
	switch {
	case err != nil:
		return Hello{}, err
	case len(hello.JSON) > maxBytes:
		return Hello{}, fmt.Errorf("%w: the limit is %d bytes", ErrHelloTooLarge, maxBytes)
	}
	if err := hello.parse(); err != nil {
		return Hello{}, fmt.Errorf("%w: %w", ErrBadHello, err)
	}
	s.lossless = hello.Lossless
	for _, file := range hello.Files {
		s.owed += int64(file.Size)
	}
	return hello, nil
}

func (h *Hello) parse() error {
	var mistyped *json.UnmarshalTypeError
	switch err := json.Unmarshal(h.JSON, h); {
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return fmt.Errorf("%s cannot be a JSON %.40s", mistyped.Field, mistyped.Value)
	case err != nil:
		return errors.New("the first message is not a JSON object")
	case h.Type != "hello":
		return fmt.Errorf(`the first message has the type %.40q; it must be "hello"`, h.Type)
	case len(h.Files) > maxFiles:
		return fmt.Errorf("it lists %d files, over the limit of %d", len(h.Files), maxFiles)
	}
	for _, file := range h.Files {
		if file.Size < 0 || file.Size > 1<<40 {
			return fmt.Errorf("the file for %.40q has the size %d; give its length in bytes", file.Input, file.Size)
		}
	}
	return nil
}

// readUntil interrupts a read when ctx ends, and leaves the socket able to say so.
func (s *Socket) readUntil(ctx context.Context, read func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = s.raw.SetReadDeadline(longAgo) })
	err := read()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

var longAgo = time.Unix(1, 0)

// Uploads returns the bytes of the hello's files, one after another.
func (s *Socket) Uploads(ctx context.Context) io.Reader {
	return readerFunc(func(buffer []byte) (n int, err error) {
		if s.owed == 0 {
			return 0, io.EOF
		}
		err = s.readUntil(ctx, func() error {
			n, err = s.readUpload(buffer)
			return err
		})
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

func (s *Socket) readUpload(buffer []byte) (n int, err error) {
	for n == 0 && len(buffer) > 0 {
		if s.upload == nil {
			kind, reader, err := s.conn.Reader(context.Background())
			if err != nil {
				return 0, fmt.Errorf("the connection ended with %d bytes of files to come: %w", s.owed, io.ErrUnexpectedEOF)
			}
			if kind != websocket.MessageBinary {
				return 0, fmt.Errorf("%w: a text message came with %d bytes of files to come", ErrBadHello, s.owed)
			}
			s.upload = reader
		}
		n, err = s.upload.Read(buffer[:min(int64(len(buffer)), s.owed)])
		if s.owed -= int64(n); err == nil && s.owed == 0 {
			// The library moves on to the next message only after the end of this one.
			var extra int64
			if extra, err = io.CopyN(io.Discard, s.upload, 1); extra > 0 {
				return 0, fmt.Errorf("%w: more bytes came than the sizes of its files add up to", ErrBadHello)
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped one is the end of the connection
			s.upload, err = nil, nil
		}
		if err != nil {
			return 0, err
		}
	}
	return n, nil
}

// Refuse says why there is no session, with the status and body of an HTTP refusal, and hangs up. It does not wait.
func (s *Socket) Refuse(status int, body any) {
	fields := map[string]any{"type": "refused", "status": status}
	encoded, _ := json.Marshal(body) // a refusal is an object of texts
	_ = json.Unmarshal(encoded, &fields)
	message, _ := json.Marshal(fields)
	refuse := func() {
		timeout := s.hub.Clock.AfterFunc(s.hub.Period(flushTimeout), s.cut)
		defer timeout.Stop()
		_ = s.raw.SetReadDeadline(time.Time{})
		_ = s.conn.Write(context.Background(), websocket.MessageText, message)
		_ = s.conn.Close(websocket.StatusNormalClosure, "")
	}
	if !s.hub.Enter() {
		refuse()
		return
	}
	defer s.hub.Leave()
	s.hub.Go(refuse)
}

// cut fails every read and write, at once.
func (s *Socket) cut() { _ = s.raw.SetDeadline(longAgo) }
