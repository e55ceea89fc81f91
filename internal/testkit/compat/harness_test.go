package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/testkit/live"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// released returns a path in the release's tree.
func released(t *testing.T, path string) string {
	t.Helper()
	tree := os.Getenv("WORLDTICK_RELEASE")
	if tree == "" {
		t.Skip("skipped: run by 'make compat', which builds the release")
	}
	return filepath.Join(tree, path)
}

// programs is a folder with both binaries.
type programs string

func release(t *testing.T) programs { return programs(released(t, "bin")) }

func today(t *testing.T) programs {
	released(t, "")
	return programs(needs.Programs(t))
}

// run returns a program's standard output.
func (p programs) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	return output(t, exec.CommandContext(t.Context(), filepath.Join(string(p), name), args...))
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var problems strings.Builder
	command.Stderr = &problems
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, printed[max(len(printed)-4000, 0):], &problems)
	}
	return string(printed)
}

func (p programs) serve(t *testing.T, args ...string) *live.Server {
	t.Helper()
	server, err := live.Serve(t.Context(), filepath.Join(string(p), "worldtick"), args...)
	check(t, err)
	t.Cleanup(func() {
		if log := server.Kill(); t.Failed() {
			t.Logf("the log of %s:\n%s", p, log[max(len(log)-2000, 0):])
		}
	})
	return server
}

func connect(t *testing.T, server *live.Server) *live.Player {
	t.Helper()
	player, err := server.Connect(t.Context())
	check(t, err)
	t.Cleanup(player.Close)
	return player
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitMessage(t *testing.T, player *live.Player, kind string) (found live.Message) {
	t.Helper()
	eventually(t, "a message of type "+kind, func() bool {
		return slices.ContainsFunc(player.Messages(), func(m live.Message) bool { found = m; return m["type"] == kind })
	})
	return found
}

func awaitFrames(t *testing.T, player *live.Player, count int) {
	t.Helper()
	eventually(t, "video", func() bool { count -= player.Take().Frames; return count <= 0 })
}

// facts are sentences that a user of one build could rely on.
type facts map[string]bool

func (f facts) add(format string, args ...any) { f[fmt.Sprintf(format, args...)] = true }

func (f facts) addLines(text string) {
	for line := range strings.Lines(text) {
		f.add("%s", strings.Join(strings.Fields(line), " "))
	}
}

// addShape notes the name and type of every field in a JSON value.
func (f facts) addShape(path string, value any) {
	f.add("%s is %T", path, value)
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			f.addShape(path+"."+key, field)
		}
	case []any:
		for _, item := range value {
			f.addShape(path+"[]", item)
		}
	}
}

func (f facts) addJSON(path string, text []byte) {
	var value any
	if json.Unmarshal(text, &value) == nil {
		f.addShape(path, value)
	}
}

// stillTrue gathers facts of both builds. There must be at least so many, lest a broken gatherer pass.
func stillTrue(t *testing.T, least int, gather func(programs, facts)) {
	t.Helper()
	was, is := facts{}, facts{}
	gather(release(t), was)
	gather(today(t), is)
	if len(was) < least {
		t.Errorf("only %d facts were found of the release, not %d: %v", len(was), least, was)
	}
	for _, fact := range slices.Sorted(maps.Keys(was)) {
		if !is[fact] {
			t.Errorf("no longer true: %s", fact)
		}
	}
}
