// Package wire is the protocol between the server and a model's process, as
// docs/reference/worker-protocol.md describes it.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
)

// Version is the protocol's. Each adds to the one before, so only a newer worker is refused.
const Version = 2

// MaxPart bounds a message's JSON, and its attachment.
const MaxPart = 64 << 20

const headerSize = 8

// ErrMalformed marks bytes that are no message.
var ErrMalformed = errors.New("malformed message")

// Message is one unit of the protocol.
type Message struct {
	Type string `json:"type"`
	// ID ties everything that belongs to one call together.
	ID         uint64          `json:"id,omitempty"`
	Body       json.RawMessage `json:"body,omitempty"`
	Attachment []byte          `json:"-"`
}

// Encode returns the bytes of a message.
func Encode(kind string, id uint64, body any, attachment []byte) ([]byte, error) {
	text, err := json.Marshal(struct {
		Type string `json:"type"`
		ID   uint64 `json:"id,omitempty"`
		Body any    `json:"body,omitempty"`
	}{kind, id, body})
	if err != nil {
		return nil, fmt.Errorf("encoding %q: %w", kind, err)
	}
	if size := max(len(text), len(attachment)); size > MaxPart {
		return nil, fmt.Errorf("%q would carry %d bytes; the limit is %d", kind, size, MaxPart)
	}
	out := make([]byte, 0, headerSize+len(text)+len(attachment))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(text)))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(attachment)))
	return append(append(out, text...), attachment...), nil
}

// Read returns the next message. Any error but ErrMalformed is the reader's own.
func Read(r io.Reader) (Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Message{}, err
	}
	textSize, attachmentSize := binary.LittleEndian.Uint32(header[:]), binary.LittleEndian.Uint32(header[4:])
	if textSize > MaxPart || attachmentSize > MaxPart {
		return Message{}, fmt.Errorf("%w: it begins with %q, not with two lengths of at most %d", ErrMalformed, header, MaxPart)
	}
	text, err := readPart(r, textSize)
	if err != nil {
		return Message{}, err
	}
	var message Message
	if err := json.Unmarshal(text, &message); err != nil || message.Type == "" {
		return Message{}, fmt.Errorf("%w: %.60q is not a JSON object with a type", ErrMalformed, text)
	}
	if message.Attachment, err = readPart(r, attachmentSize); err != nil {
		return Message{}, err
	}
	return message, nil
}

// readPart allocates as the bytes arrive, so that a false length costs nothing.
func readPart(r io.Reader, size uint32) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	var part bytes.Buffer
	_, err := io.CopyN(&part, r, int64(size))
	return part.Bytes(), err
}

// Decode reads the body, if there is one, and a Chunk's sound.
func (m Message) Decode(into any) error {
	if chunk, ok := into.(*Chunk); ok && len(m.Attachment) > 0 {
		if len(m.Attachment)%4 != 0 {
			return fmt.Errorf("%w: %d bytes of sound in %q are not float32 samples", ErrMalformed, len(m.Attachment), m.Type)
		}
		chunk.Audio = make([]float32, len(m.Attachment)/4)
		for i := range chunk.Audio {
			chunk.Audio[i] = math.Float32frombits(binary.LittleEndian.Uint32(m.Attachment[4*i:]))
		}
	}
	if len(m.Body) == 0 {
		return nil
	}
	if err := json.Unmarshal(m.Body, into); err != nil {
		return fmt.Errorf("%w: the body of %q: %w", ErrMalformed, m.Type, err)
	}
	return nil
}
