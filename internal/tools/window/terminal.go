package window

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
)

// Terminal is where the player reads the keys, and types prompts and values of controls.
type Terminal struct {
	In  io.Reader
	Out io.Writer
}

func (t Terminal) run(spec *input.Spec, conn *session.Conn) {
	t.explain(spec)
	if !spec.LivePrompt && len(spec.Controls) == 0 {
		return
	}
	for lines := bufio.NewScanner(t.In); lines.Scan(); {
		if message, ok := messageOf(lines.Text(), spec); ok {
			conn.Message(message)
		} else {
			t.explain(spec)
		}
	}
}

func (t Terminal) explain(spec *input.Spec) {
	row := func(what, does string) { fmt.Fprintf(t.Out, "  %-16s %s\n", what, does) }
	fmt.Fprintln(t.Out, "In the window:")
	for _, key := range spec.Keys {
		row(key.Name, key.Label)
	}
	const eventKeys = 8
	for i, event := range spec.Events[:min(len(spec.Events), eventKeys)] {
		row(fmt.Sprint("F", i+1), event.Label)
	}
	row("F9, F11, Esc", "New world, full screen, free the mouse")
	if spec.LivePrompt || len(spec.Controls) > 0 {
		fmt.Fprintln(t.Out, "Typed here:")
	}
	if spec.LivePrompt {
		row("prompt TEXT", "A new prompt")
	}
	for _, control := range spec.Controls {
		values := fmt.Sprint(control.Kind)
		if len(control.Choices) > 0 {
			values = strings.Join(control.Choices, ", ")
		} else if control.Min != control.Max {
			values = fmt.Sprint(control.Min, " to ", control.Max)
		}
		row("set "+control.Name+" VALUE", fmt.Sprintf("%s; %v at first", values, control.Initial()))
	}
}

func messageOf(line string, spec *input.Spec) ([]byte, bool) {
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	rest = strings.TrimSpace(rest)
	message := map[string]any{"type": strings.ToLower(verb)}
	switch message["type"] {
	case "prompt":
		message["text"] = rest
	case "set":
		name, value, _ := strings.Cut(rest, " ")
		event, _ := (&scenario.Action{Do: scenario.Set, Name: name, Value: strings.TrimSpace(value)}).InputEvent(0, spec)
		message["name"], message["value"] = name, event.Value
	default:
		return nil, false
	}
	text, err := json.Marshal(message)
	return text, err == nil
}
