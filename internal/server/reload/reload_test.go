package reload

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
)

func TestOnlyChangesToSourcesReload(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(path, text string) {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("app/model.py", "")
	write("app/venv/pyvenv.cfg", "")
	synctest.Test(t, func(t *testing.T) {
		changes := make(chan string, 100)
		go Watch([]string{"python", "-u", "app/model.py"}).Run(t.Context(), clock.New(), func(path string) { changes <- path })
		expect := func(want ...string) {
			t.Helper()
			time.Sleep(time.Second + interval/2)
			var got []string
			for len(changes) > 0 {
				got = append(got, <-changes)
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		for _, other := range []string{"elsewhere.py", "app/log.txt", "app/.#model.py", "app/venv/lib/torch.py", "app/.git/hook.py"} {
			write(other, "x")
		}
		expect()
		for _, text := range []string{"a", "ab", "abc"} {
			write("app/model.py", text)
			time.Sleep(interval)
		}
		expect("app/model.py")
		write("app/layers/attention.py", "x")
		expect("app/layers/attention.py")
		_ = os.RemoveAll("app/layers")
		expect("app/layers/attention.py")
	})
}
