package protocol

import (
	"bytes"
	"testing"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"type":"state","event":null,"prompt":"fog","controls":{"passes":4}}`))
	f.Add([]byte(`{"type":"chunk_done","chunk_index":3,"latency_ms":1.5}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		message, err := Decode(data)
		if err != nil {
			return
		}
		encoded := Encode(message)
		if again, err := Decode(encoded); err != nil || !bytes.Equal(Encode(again), encoded) {
			t.Errorf("%s does not read back: %v", encoded, err)
		}
	})
}
