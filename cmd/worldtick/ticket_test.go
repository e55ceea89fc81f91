package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/server/ticket"
)

func TestTicket(t *testing.T) {
	run := func(line string) (string, error) {
		var out strings.Builder
		command := newTicketCommand()
		command.SilenceUsage = true
		command.SetArgs(append([]string{}, strings.Fields(line)...))
		command.SetOut(&out)
		command.SetErr(io.Discard)
		err := command.Execute()
		return strings.TrimSpace(out.String()), err
	}
	t.Setenv("WORLDTICK_TOKEN", "secret")
	link, err := run("--session 1-ab --visitor ann --time-limit 5min --url https://a.example/play")
	text, isLink := strings.CutPrefix(link, "https://a.example/play/?watch=1-ab#ticket=")
	held, parseErr := ticket.Parse(text, "secret", time.Now())
	if !isLink || parseErr != nil || !held.Watch || held.Visitor != "ann" || held.TimeLimit != 5*time.Minute {
		t.Errorf("got %s and %v, which reads as %+v and %v", link, err, held, parseErr)
	}
	for line, want := range map[string]string{"--expires 10": "no unit", "--time-limit 0": "more than 0", "--url a.example": "not an address", "--session=": "is empty"} {
		if _, err := run(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", line, err)
		}
	}
	t.Setenv("WORLDTICK_TOKEN", "")
	if _, err := run(""); err == nil || !strings.Contains(err.Error(), "--token-file") {
		t.Errorf("with no token: %v", err)
	}
}
