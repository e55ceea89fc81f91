package main

import (
	"io"
	"os"
	"testing"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

func TestInitWritesAScenarioAndNeverReplacesOne(t *testing.T) {
	t.Chdir(t.TempDir())
	run := func() int {
		command := newInitCommand()
		command.SetArgs([]string{})
		command.SetOut(io.Discard)
		command.SetErr(io.Discard)
		return cli.Execute(command)
	}
	if status := run(); status != 0 {
		t.Fatalf("exit status %d", status)
	}
	if _, err := scenario.Load(starterName); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(starterName, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	status := run()
	if text, _ := os.ReadFile(starterName); status != 2 || string(text) != "mine" {
		t.Errorf("the second run exited with %d and left %.20q", status, text)
	}
}
