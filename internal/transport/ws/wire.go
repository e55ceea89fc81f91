package ws

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

// Kind says what a binary message holds.
type Kind uint8

// The kinds.
const (
	Probe Kind = iota
	Frame
	Sound
)

// HeaderBytes is the size of a Header on the wire.
const HeaderBytes = 12

// Header begins every binary message from the server.
type Header struct {
	Kind     Kind
	Keyframe bool
	Sequence uint32
	// Ticks is when to play the payload.
	Ticks uint32
}

func (h Header) with(payload []byte) []byte {
	data := make([]byte, HeaderBytes, HeaderBytes+len(payload))
	data[0] = byte(h.Kind)
	if h.Keyframe {
		data[1] = 1
	}
	binary.BigEndian.PutUint32(data[4:], h.Sequence)
	binary.BigEndian.PutUint32(data[8:], h.Ticks)
	return append(data, payload...)
}

// Split parts a binary message, which has at least HeaderBytes.
func Split(data []byte) (Header, []byte) {
	return Header{Kind(data[0]), data[1]&1 != 0, binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])}, data[HeaderBytes:]
}

// Feedback is a client's message to the transport: "ack" or "keyframe".
type Feedback struct {
	Type     string `json:"type"`
	Sequence uint32 `json:"seq,omitempty"`
}

const maxFeedbackBytes = 128

// parseFeedback reports false for anything else, which is the session's to judge.
func parseFeedback(text []byte) (f Feedback, ok bool) {
	if len(text) > maxFeedbackBytes || !bytes.Contains(text, []byte(`"ack"`)) && !bytes.Contains(text, []byte(`"keyframe"`)) {
		return f, false
	}
	ok = json.Unmarshal(text, &f) == nil
	return f, ok && (f.Type == "ack" || f.Type == "keyframe")
}

func formatMessage(f stream.Format, lossless bool) []byte {
	type fields = map[string]any
	width, height := (f.Width+1)&^1, (f.Height+1)&^1
	video := fields{"codec": fmt.Sprintf("avc1.42e0%02x", codec.Level(width, height, f.FPS)), "width": width, "height": height, "fps": f.FPS}
	audio := fields{"codec": "opus", "rate": sound.Rate, "channels": f.Audio.Channels}
	if lossless {
		video["codec"], audio["codec"], audio["rate"] = "i420+zlib", "f32le", f.Audio.Rate
	}
	if f.Audio.Rate == 0 {
		audio = nil
	}
	message, _ := json.Marshal(fields{"type": "format", "video": video, "audio": audio}) // text and finite numbers
	return message
}

// compressors are shared because each takes over a megabyte.
var compressors = sync.Pool{New: func() any {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return compressor
}}

// compressPayload returns a binary message with its payload as a zlib stream.
func compressPayload(data []byte) []byte {
	out := bytes.NewBuffer(make([]byte, 0, len(data)/2))
	out.Write(data[:HeaderBytes])
	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(out)
	// Writing to memory cannot fail.
	_, _ = compressor.Write(data[HeaderBytes:])
	_ = compressor.Close()
	return out.Bytes()
}
