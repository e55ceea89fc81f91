package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

func TestConformCommand(t *testing.T) {
	examples, err := os.ReadFile("../../internal/tools/conform/testdata/examples.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(
		bytes.ReplaceAll(examples, []byte("\n"), []byte("\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		text    []byte
		backend string
		status  int
		ending  string
	}{
		"right":   {examples, "cpu", 0, "\n6 passed, 0 failed\n"},
		"UTF-16":  {windows, "cpu", 0, "\n6 passed, 0 failed\n"},
		"wrong":   {bytes.Replace(examples, []byte("7,9]"), []byte("7,8]"), 1), "cpu", 1, "got 9, want 8\n5 passed, 1 failed\n"},
		"empty":   {[]byte("\n"), "cpu", 2, "has no cases; it needs one JSON object a line\n"},
		"cut off": {examples[:400], "cpu", 2, ":2: each line must be one whole JSON object: unexpected end of JSON input\n"},
		"backend": {examples, "tpu", 2, "use cpu or cuda\n"},
	} {
		path := filepath.Join(t.TempDir(), "cases.jsonl")
		if err := os.WriteFile(path, c.text, 0o600); err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		command := newConformCommand()
		command.SetArgs([]string{path, "--backend", c.backend})
		command.SetOut(&out)
		command.SetErr(&out)
		if status := cli.Execute(command); status != c.status || !strings.HasSuffix(out.String(), c.ending) {
			t.Errorf("%s: status %d after %q, want %d after %q", name, status, &out, c.status, c.ending)
		}
	}
}
