package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

func TestReportWritesAPageButNeverOverTheProfile(t *testing.T) {
	const line = `{"schema_version":1,"phase":"session_started","time_ns":0}`
	path := filepath.Join(t.TempDir(), "profile.jsonl")
	if err := os.WriteFile(path, []byte(line), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{path, "--html", path}, 2, "would overwrite the profile"},
		{[]string{"-", "--html", path}, 2, "would overwrite the profile"},
		{[]string{path, path}, 0, "B is "},
		{[]string{path + ".missing"}, 2, "profile.jsonl.missing"},
		{[]string{path, "--html", path + ".html"}, 0, "Session 1"},
	} {
		var out strings.Builder
		command := newReportCommand()
		command.SetArgs(c.args)
		command.SetOut(&out)
		command.SetErr(&out)
		if status := cli.Execute(command); status != c.status || !strings.Contains(out.String(), c.says) {
			t.Errorf("%v exited %d with %q", c.args, status, out.String())
		}
	}
	if page, _ := os.ReadFile(path + ".html"); !strings.Contains(string(page), "<h2>Session 1") {
		t.Errorf("the page is %q", page)
	}
}
