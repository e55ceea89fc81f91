package launch

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"

	"github.com/coder/websocket"
)

type fields = map[string]any

type message struct {
	Type, Reason, Message, Edit string
	Position                    int
	PlaceToken                  string `json:"place_token"`
}

// visitor is a client on a WebSocket.
type visitor struct {
	site   *site
	number int
	conn   *websocket.Conn
	place  string
	// position is the first that the server gave. No later one may be further back.
	position int
	// complaint is the latest error message.
	complaint string
}

// upload is a file of the largest size, which no other visitor has.
func (v *visitor) upload() []byte {
	file := make([]byte, v.site.uploadBytes)
	copy(file, strconv.Itoa(v.number))
	return file
}

// connect says hello, for the visitor's place if there is one, and waits for the answer.
func (v *visitor) connect(ctx context.Context, hello fields, file []byte) (err error) {
	options := &websocket.DialOptions{HTTPHeader: http.Header{"X-Forwarded-For": {address(v.number)}}}
	if v.conn, _, err = websocket.Dial(ctx, "ws://"+v.site.URL.Host+"/api/websocket", options); err != nil { //nolint:bodyclose // Dial does.
		return err
	}
	v.conn.SetReadLimit(-1)
	hello["type"], hello["place_token"] = "hello", v.place
	if file != nil {
		hello["inputs"] = fields{"sum": strconv.Itoa(int(crc32.ChecksumIEEE(file)))}
		hello["files"] = []fields{{"input": "image", "size": len(file)}}
	}
	if v.send(ctx, hello); file != nil {
		_ = v.conn.Write(ctx, websocket.MessageBinary, file)
	}
	answer, err := v.await(ctx, "answer")
	v.place = answer.PlaceToken
	return err
}

func (v *visitor) send(ctx context.Context, message fields) {
	text, _ := json.Marshal(message)
	_ = v.conn.Write(ctx, websocket.MessageText, text)
}

// await reads on to a message of a type. It acknowledges frames and probes on the way.
func (v *visitor) await(ctx context.Context, kind string) (message, error) {
	for {
		form, data, err := v.conn.Read(ctx)
		if err != nil {
			return message{}, fmt.Errorf("visitor %d, waiting for %s: %w", v.number, kind, err)
		}
		if form == websocket.MessageBinary {
			v.send(ctx, fields{"type": "ack", "seq": binary.BigEndian.Uint32(data[4:])})
			continue
		}
		var got message
		_ = json.Unmarshal(data, &got)
		if got.Type == "waiting" {
			if v.position > 0 && got.Position > v.position {
				return got, fmt.Errorf("visitor %d went back in line from %d to %d", v.number, v.position, got.Position)
			}
			v.position = cmp.Or(v.position, got.Position)
		}
		switch got.Type {
		case kind:
			return got, nil
		case "error":
			v.complaint = got.Message
		case "refused", "closed":
			return got, fmt.Errorf("visitor %d, waiting for %s, got %s %s", v.number, kind, data, v.complaint)
		}
	}
}

// step starts the world, and waits for its first chunk.
func (v *visitor) step(ctx context.Context) (message, error) {
	v.send(ctx, fields{"type": "action", "event": "step"})
	return v.await(ctx, "chunk_done")
}

func (v *visitor) leave(ctx context.Context) {
	v.send(ctx, fields{"type": "disconnect"})
	_, _ = v.await(ctx, "closed")
	_ = v.conn.CloseNow()
}
