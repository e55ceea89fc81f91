package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func FuzzRead(f *testing.F) {
	for _, body := range []any{nil, Hello{Protocol: Version}, Chunk{Frames: &Frames{Shape: []int{1}}}, map[string]any{"camera": camera{}}} {
		seed, err := Encode("result", 3, body, []byte("attached"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
		f.Add(seed[:len(seed)-1])
	}
	f.Add([]byte("Traceback (most recent call last):"))
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := Read(bytes.NewReader(data))
		if err != nil {
			if !errors.Is(err, ErrMalformed) && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return
		}
		var description Description
		for _, body := range []any{&description, &Hello{}, &Failure{}, &Started{}, &Chunk{}, &Lease{}, &Response{}} {
			if err := message.Decode(body); err != nil && !errors.Is(err, ErrMalformed) {
				t.Fatalf("an error of no known kind: %v", err)
			}
		}
		info := description.Info()
		_ = info.Validate()

		encoded, err := Encode(message.Type, message.ID, message.Body, message.Attachment)
		if err != nil {
			t.Fatal(err)
		}
		again, err := Read(bytes.NewReader(encoded))
		if err != nil || again.Type != message.Type || again.ID != message.ID || !bytes.Equal(again.Attachment, message.Attachment) {
			t.Fatalf("%+v came back as %+v, %v", message, again, err)
		}
	})
}

func TestAMessageCutShortIsNotReturned(t *testing.T) {
	whole, err := Encode("start", 1, Rollout{Rollout: 1}, []byte("file"))
	if err != nil {
		t.Fatal(err)
	}
	for size := range whole {
		if message, err := Read(bytes.NewReader(whole[:size])); err == nil {
			t.Errorf("%d of %d bytes gave %+v", size, len(whole), message)
		}
	}
}
