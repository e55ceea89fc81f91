package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	f.Add(`{"version":1,"path":"a.yaml","metrics":{"player.freezes":2}}` + "\n")
	f.Add(`[{"version":1,"metrics":{}}, {"version":1,"metrics":{"a":"b"}}]`)
	path := filepath.Join(f.TempDir(), "last.json")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if runs, err := Read(path); err == nil && len(runs) == 0 || err != nil && !strings.Contains(err.Error(), path) {
			t.Errorf("%d runs, and the error %v", len(runs), err)
		}
	})
}
