package viewer

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/stack"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

// perform carries out one line of the script, or notes why it cannot.
func (c *Client) perform(action *scenario.Action) {
	words := c.told.describe(action)
	if obstacle := c.obstacle(action); obstacle != "" {
		c.tell("skips %s: %s", words, obstacle)
		c.noteSkipped(action)
		if c.Skipped.Lines++; c.Skipped.Lines == 1 {
			c.Skipped.First = fmt.Sprintf("of %s at %v: %s", c.name, action.At, obstacle)
		}
		return
	}
	c.tell("%s", words)
	event, isInput := action.InputEvent(0, &c.Info.Input)
	if !isInput {
		c.Remark(c.index, words)
	}
	switch action.Do {
	case scenario.Connect:
		if c.want(true); c.current != nil {
			c.current.end(stack.Line.Close)
		}
		c.dial(stack.Call{Inputs: c.startInputs(action)}, false)
	case scenario.Reload, scenario.Rejoin:
		c.want(true)
		c.reload(action)
	case scenario.Abandon:
		c.dial(stack.Call{}, true)
	case scenario.Watch:
		c.want(true)
		c.dial(stack.Call{Watch: c.sessionOf(action.Of)}, false)
	case scenario.Offer:
		c.Stack.Post(c.newCaller(), action.Payload(), c.noteAnswer)
	case scenario.WHEP, scenario.Hello, scenario.TCP:
		c.Stack.Knock(c.newCaller(), action, c.noteAnswer)
	case scenario.Roam:
		c.Stack.Roam(c.index)
		// So that it counts as a link that has changed.
		c.link.Set(link.Up, link.Conditions{Loss: 1})
		c.link.Set(link.Down, link.Conditions{Loss: 1})
		c.setLink(c.ways)
	case scenario.ChangeLink:
		c.setLink(action.Apply(c.ways))
	case scenario.Vanish:
		c.want(false)
		c.current.end(stack.Line.Vanish)
	case scenario.Disconnect:
		c.want(false)
		c.current.disconnect()
	case scenario.PLI:
		c.current.line.RequestKeyframe()
	case scenario.Send:
		c.current.send(action.Payload())
	case scenario.Reset:
		c.current.send(resetMessage(action.Seed))
	default:
		if c.isPress(event) {
			c.seq++
			event.Seq = c.seq
			c.current.notePress(&press{Press: c.recordPress(event)})
		}
		c.current.send(inputMessage(action, event))
		c.Sent(Sent{c.index, c.current.session, c.current.dialedAt, event})
	}
}

// noteSkipped records what the client meant by a line that it could not carry out.
func (c *Client) noteSkipped(action *scenario.Action) {
	event, _ := action.InputEvent(0, &c.Info.Input)
	switch {
	case action.Do == scenario.Disconnect || action.Do == scenario.Vanish:
		c.want(false)
	case c.isPress(event) && (c.current == nil || !c.current.watching):
		c.recordPress(event)
	}
}

func (c *Client) isPress(event input.Event) bool {
	return event.Kind == input.KeyDown && slices.ContainsFunc(c.Info.Input.Keys, func(key input.Key) bool { return key.Name == event.Key })
}

func (c *Client) recordPress(event input.Event) *meter.Press {
	p := &meter.Press{Seq: event.Seq, Key: event.Key, At: c.Loop.Now(), Shown: meter.Never}
	c.record.Presses = append(c.record.Presses, p)
	return p
}

// pageLoad is how long a reload takes from hanging up to offering again.
const pageLoad = 100 * time.Millisecond

func (c *Client) reload(action *scenario.Action) {
	var call stack.Call
	if action.Do == scenario.Reload || len(action.Inputs) > 0 {
		call.Inputs = c.startInputs(action)
	}
	if action.Do == scenario.Rejoin || c.record.InLine.On() {
		call.Place = c.placeToken
	}
	if c.current != nil {
		c.current.end(stack.Line.Close)
	}
	placeOf := c.lastSession // an earlier reload may get another session while this one loads
	c.Loop.After(pageLoad, c.lane, func() {
		if c.current != nil || c.gone {
			return
		}
		if call.Place != "" {
			c.Audit.Resuming(placeOf)
		}
		if action.Do == scenario.Reload && c.resumeToken != "" {
			call.Resume = c.resumeToken
			c.Audit.Resuming(c.lastSession)
		}
		c.dial(call, false)
	})
}

func (c *Client) obstacle(action *scenario.Action) string {
	switch action.Do {
	case scenario.Reload, scenario.Rejoin, scenario.Abandon, scenario.Offer, scenario.ChangeLink:
		return ""
	case scenario.WHEP, scenario.Hello, scenario.TCP, scenario.Roam:
		if c.Fidelity == scenario.Core {
			return "it needs full fidelity"
		}
		return ""
	case scenario.Connect, scenario.Watch:
		switch {
		case c.current != nil && (action.Do == scenario.Watch || !c.current.isStuck()):
			return "it has a connection already"
		case action.Do == scenario.Watch && c.Fidelity == scenario.Core:
			return "spectators need full fidelity"
		case action.Do == scenario.Watch && c.sessionOf(action.Of) == 0:
			return "there is no session to watch"
		}
		return ""
	}
	switch {
	case c.current == nil:
		return "it has no connection"
	case action.Do == scenario.Vanish || action.Do == scenario.Disconnect:
		return ""
	case !c.current.open:
		return "its connection is not open yet"
	case c.current.watching && action.Do != scenario.PLI:
		return "a spectator has no data channel"
	}
	return ""
}

// sessionOf returns the session of the named client, or with no name the oldest, or 0.
func (c *Client) sessionOf(name string) int {
	if name == "" {
		return c.Audit.OldestAnswered()
	}
	if other := c.Clients[name].current; other != nil {
		return other.session
	}
	return 0
}

// startInputs reads each value as the kind that the model declares for it.
func (c *Client) startInputs(action *scenario.Action) map[string]any {
	values := make(map[string]any, len(action.Inputs))
	for name, text := range action.Inputs {
		values[name] = text
		isNumber := slices.ContainsFunc(c.Info.StartInputs, func(field model.StartInput) bool {
			return field.Name == name && field.Kind == model.NumberInput
		})
		if isNumber {
			values[name] = scenario.NumberOf(text)
		}
	}
	return values
}

// toldLines keeps the latest few descriptions, since lines repeat and writing YAML is slow.
type toldLines []toldLine

type toldLine struct {
	action scenario.Action
	words  string
}

func (t *toldLines) describe(action *scenario.Action) string {
	const kept = 8
	for i := range *t {
		if line := &(*t)[i]; line.action.Do == action.Do && line.action.Key == action.Key {
			if line.action.At = action.At; reflect.DeepEqual(&line.action, action) {
				return line.words
			}
		}
	}
	words := describe(action)
	*t = append((*t)[max(len(*t)+1-kept, 0):], toldLine{*action, words})
	return words
}

// describe returns a script line as the trace tells it.
func describe(action *scenario.Action) string {
	verb := string(action.Do)
	switch action.Do {
	case scenario.KeyDown, scenario.KeyUp:
		return verb + " " + trace.Word(action.Key)
	case scenario.Send, scenario.Offer, scenario.WHEP, scenario.TCP:
		return verb + " " + trace.Quote(string(action.Payload()))
	}
	// The rest read well as the file has them, less the time and the verb.
	_, keys, _ := strings.Cut(action.String(), "do: "+verb)
	return verb + strings.TrimPrefix(strings.TrimSuffix(keys, "}"), ",")
}
