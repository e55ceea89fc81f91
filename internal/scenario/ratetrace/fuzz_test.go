package ratetrace

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func FuzzRead(f *testing.F) {
	f.Add("time,rate\n0s,4Mbit\n1.5s,0\n2s,800kbit\n", uint32(1400))
	f.Add("0\n0\n3\n12\n", uint32(11))
	path := filepath.Join(f.TempDir(), "trace")
	f.Fuzz(func(t *testing.T, text string, startMS uint32) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		trace, err := Read(path)
		if err != nil {
			return
		}
		start := time.Duration(startMS) * time.Millisecond
		if small, large := trace.Finish(start, 800), trace.Finish(start, 12000); small < start || large < small {
			t.Errorf("from %v, a small packet has left at %v and a large one at %v", start, small, large)
		}
	})
}
