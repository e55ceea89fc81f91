package inspect

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	maxHelloBytes  = 256 << 10
	maxUploadBytes = 16 << 20
	maxImagePixels = 128_000_000
	headerTimeout  = 10 * time.Second
)

var statuses = map[string]int{
	"malformed": 400, "bad_inputs": 400, "unknown_resume": 404, "unknown_session": 404, "full": 409,
	"offer_too_large": 413, "upload_too_large": 413, "image_too_large": 413, "visitor_limit": 429, "not_ready": 503,
}

// Socket reads what one WebSocket receives. It belongs on the loop.
type Socket struct {
	*Inspector
	name string
	// A hello with faults must be refused, with one of the codes and the words that go with it.
	faults   map[string]string
	lossless bool
	began    time.Time
	// Seat is nil for a player.
	Seat *Seat

	replied, refused, formatted, framed bool
	sequence                            uint32
}

// NewSocket starts to follow a socket that sends a hello, unless that is empty, and then binary messages.
func (i *Inspector) NewSocket(name string, hello []byte, uploads [][]byte) *Socket {
	s := &Socket{Inspector: i, name: name, began: time.Now(), faults: map[string]string{}}
	var fields struct {
		Type     string
		Watch    *string
		Lossless bool
		Files    []struct{ Size int }
	}
	err := json.Unmarshal(hello, &fields)
	if s.lossless = fields.Lossless; fields.Watch != nil {
		s.Seat = i.AskForSeat()
	}
	owed := 0
	for _, file := range fields.Files {
		if owed += file.Size; file.Size < 0 || file.Size > 1<<40 {
			s.faults["has the size"] = "malformed"
		}
	}
	switch isObject := json.Unmarshal(hello, new(map[string]any)) == nil; {
	case len(hello) == 0 && len(uploads) == 0:
		s.faults["no hello came"] = "malformed"
	case len(hello) == 0:
		s.faults["is binary"] = "malformed"
	case len(hello) > maxHelloBytes:
		s.faults = map[string]string{"max_offer_bytes": "offer_too_large"}
	case !isObject:
		s.faults["not a JSON object"] = "malformed"
	case err != nil:
		s.faults["cannot be a JSON"] = "malformed"
	case fields.Type != "hello":
		s.faults[`must be "hello"`] = "malformed"
	case len(fields.Files) > 64:
		s.faults["over the limit of 64"] = "malformed"
	case s.Seat != nil || len(s.faults) > 0:
	case owed > maxUploadBytes:
		s.faults["max_upload_bytes"] = "upload_too_large"
	default:
		for _, data := range uploads {
			if owed > 0 && len(data) > owed {
				s.faults["more bytes came"] = "malformed"
			}
			owed -= len(data)
		}
		if owed > 0 {
			s.faults["to come"] = "malformed"
		}
		rest := slices.Concat(uploads...)
		for _, file := range fields.Files {
			content := rest[:min(file.Size, len(rest))]
			if rest = rest[len(content):]; gifPixels(content) > maxImagePixels {
				s.faults["max_image_pixels"] = "image_too_large"
			}
		}
	}
	return s
}

// gifPixels returns the area that a GIF's header declares, or 0.
func gifPixels(file []byte) int {
	const headerBytes = 13
	if len(file) < headerBytes || !bytes.HasPrefix(file, []byte("GIF89a")) {
		return 0
	}
	return int(binary.LittleEndian.Uint16(file[6:])) * int(binary.LittleEndian.Uint16(file[8:]))
}

func (s *Socket) fail(rule, format string, args ...any) {
	s.require(false, rule, "%s %s", s.name, fmt.Sprintf(format, args...))
}

// Text takes a text message.
func (s *Socket) Text(text []byte) {
	if !s.on || s.replied && !s.refused && !bytes.Contains(text, []byte(`"format"`)) {
		return
	}
	var m struct {
		Type, Code, Error string
		Status            int
		Video, Audio      map[string]any
	}
	_ = json.Unmarshal(text, &m) // anything else has no type
	if s.replied {
		if s.refused {
			s.fail(Wire, "got %.100s after a refusal", text)
		} else if m.Type == "format" {
			s.checkFormat(m.Video, m.Audio)
		}
		return
	}
	if s.replied, s.refused = true, m.Type == "refused"; s.Seat != nil {
		s.Seat.Replied(m.Code)
	}
	isNamed := len(s.faults) == 0 && !slices.Contains([]string{"malformed", "offer_too_large", "upload_too_large"}, m.Code)
	if time.Since(s.began) > headerTimeout { // An outage may have held the hello up.
		s.faults["no hello came"] = "malformed"
	}
	for words, code := range s.faults {
		isNamed = isNamed || m.Code == code && strings.Contains(m.Error, words)
	}
	if !isNamed || m.Type != "answer" && (!s.refused || m.Error == "" || m.Status == 0 || m.Status != statuses[m.Code]) {
		s.fail(Answer, "sent a hello with the faults %q, and got %.300s", s.faults, text)
	}
}

func (s *Socket) checkFormat(video, audio map[string]any) {
	info := s.audit.Info()
	even := func(side int) float64 { return float64(side + side%2) }
	wantVideo := map[string]any{"codec": "avc1.42e01f", "width": even(info.Width), "height": even(info.Height), "fps": info.Rate.Float()}
	wantAudio := map[string]any{"codec": "opus", "rate": 48000.0, "channels": float64(info.Audio.Channels)}
	if name, _ := video["codec"].(string); s.lossless {
		wantVideo["codec"], wantAudio["codec"], wantAudio["rate"] = "i420+zlib", "f32le", float64(info.Audio.Rate)
	} else if s.mayPassLevel31() && strings.HasPrefix(name, "avc1.42e0") {
		wantVideo["codec"] = name
	}
	if info.Audio.Rate == 0 {
		wantAudio = nil
	}
	if s.formatted || !reflect.DeepEqual(video, wantVideo) || !reflect.DeepEqual(audio, wantAudio) {
		s.fail(Wire, "got the formats %v and %v, and should once get %v and %v", video, audio, wantVideo, wantAudio)
	}
	s.formatted = true
}

// Binary takes a binary message.
func (s *Socket) Binary(data []byte) {
	const probe, frame, sound, headerBytes = 0, 1, 2, 12
	if !s.on {
		return
	}
	s.sequence++
	if len(data) < headerBytes || !s.replied || s.refused {
		s.fail(Wire, "got a binary message of %d bytes, short of a header or of an answer", len(data))
		return
	}
	kind, flags, payload := data[0], data[1], data[headerBytes:]
	isKeyframe := kind == frame && (s.lossless || hasUnit(payload, 5) && hasUnit(payload, 7) && hasUnit(payload, 8))
	switch {
	case kind > sound || flags > 1 || data[2]|data[3] != 0 || binary.BigEndian.Uint32(data[4:]) != s.sequence || (kind == probe) != (len(payload) == 0):
		s.fail(Wire, "got binary message %d with the header %x and %d bytes", s.sequence, data[:headerBytes], len(payload))
	case kind != probe && !s.formatted:
		s.fail(Wire, "got video or sound before the format")
	case (flags == 1) != isKeyframe || kind == frame && !s.framed && !isKeyframe:
		s.fail(Wire, "got a message with the flags %d; it is a keyframe: %v, and follows one: %v", flags, isKeyframe, s.framed)
	}
	s.framed = s.framed || kind == frame
}

// hasUnit looks for a kind of NAL unit in Annex B form.
func hasUnit(data []byte, kind byte) bool {
	return slices.ContainsFunc(bytes.Split(data, []byte{0, 0, 1}), func(unit []byte) bool { return len(unit) > 0 && unit[0]&0x1f == kind })
}

// Ended takes the end of a raw hello's socket, which a prompt link lets come in time and in order.
func (s *Socket) Ended(closedNormally, promptLink bool) {
	switch {
	case !promptLink:
	case !s.replied:
		s.fail(Answer, "got no reply to its hello")
	case s.refused && !closedNormally:
		s.fail(Answer, "was refused, and its socket was not closed in good order")
	}
}
