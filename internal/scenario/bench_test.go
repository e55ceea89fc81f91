package scenario

import (
	"fmt"
	"testing"
)

// BenchmarkRecording reads and writes 6 MB, which is half an hour of mouse movement.
func BenchmarkRecording(b *testing.B) {
	text := []byte("linger: 2s\nclients:\n  player:\n    script:\n")
	for i := range 125_000 {
		text = fmt.Appendf(text, "      - {at: %.3fs, do: look, dx: %d, dy: %d}\n", float64(i)*0.016, i%17-8, i%5+100)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s, err := Parse("recording", text)
		if err != nil {
			b.Fatal(err)
		}
		s.Marshal()
	}
}
