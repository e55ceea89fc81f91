package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol/eventstate"
)

var (
	// commonTypes need no declaration.
	commonTypes  = []string{"action", "event", "heartbeat", "disconnect", "look", "gamepad", "reset", "displayed"}
	actionEvents = []string{"keydown", "keyup", "step"}

	markOversized = mark.New("session: a message is too large")
)

// Action is a key's edge, or a request to start with no key.
type Action struct {
	Event string `json:"event,omitzero"`
	Key   string `json:"key,omitzero"`
	Seq   uint32 `json:"seq,omitzero"`
}

// ClientMessage has the fields of every type of message from a client, who can
// send it with json.Marshal. Unknown fields are ignored, so that a newer page
// can talk to an older server.
type ClientMessage struct {
	Type string `json:"type"`
	Action
	Nested *Action `json:"action,omitzero"`

	EventID string `json:"event_id,omitzero"`
	ID      string `json:"id,omitzero"`
	State   string `json:"state,omitzero"`

	Keys []string `json:"keys,omitzero"`

	DX float64  `json:"dx,omitzero"`
	DY float64  `json:"dy,omitzero"`
	X  *float64 `json:"x,omitzero"`
	Y  *float64 `json:"y,omitzero"`
	*input.Gamepad

	Name  string  `json:"name,omitzero"`
	Value any     `json:"value,omitzero"`
	Text  *string `json:"text,omitzero"`

	Inputs map[string]any `json:"inputs,omitzero"`
	Seed   *uint32        `json:"seed,omitzero"`

	RTP       uint32   `json:"rtp_timestamp,omitzero"`
	LatencyMS *float64 `json:"latency_ms,omitzero"`
	DecodeMS  float64  `json:"decode_ms,omitzero"`
}

// Parse returns a client's message in its normal form: names trimmed and in
// lower case, keys as the model declares them, and the alternative spellings of
// a field folded into one. Numbers in Value and Inputs are json.Numbers.
func Parse(data []byte, maxBytes int, spec *input.Spec) (ClientMessage, error) {
	var message ClientMessage
	if len(data) > maxBytes {
		markOversized.Hit()
		return message, fmt.Errorf("the message is too large: max_message_bytes is %d", maxBytes)
	}
	// A value fails only as too large a number, which its control refuses by name.
	err, wrongType := json.Unmarshal(data, &message), new(json.UnmarshalTypeError)
	if errors.As(err, &wrongType); err != nil && wrongType.Field != "value" {
		if wrongType.Field != "" {
			return message, fmt.Errorf("the message's field %q cannot be a %.40s", lastPart(wrongType.Field), wrongType.Value)
		}
		return message, errors.New(`the message is not a JSON object; send one like {"type":"heartbeat"}`)
	}
	if err != nil || message.Value != nil || message.Inputs != nil {
		exact := json.NewDecoder(bytes.NewReader(data))
		exact.UseNumber()
		if exact.Decode(&message) != nil {
			return message, errors.New("a field of the message has the wrong type")
		}
	}
	message.Type = normalName(message.Type)
	err = message.normalize(spec)
	return message, err
}

func (c *ClientMessage) normalize(spec *input.Spec) error {
	switch c.Type {
	case "action":
		return c.normalizeAction(spec)
	case "event":
		return c.normalizeEvent()
	case "heartbeat":
		for i, key := range c.Keys {
			c.Keys[i] = spec.KeyName(key)
		}
	case "displayed":
		return c.checkDisplay()
	case "gamepad":
		c.Gamepad = cmp.Or(c.Gamepad, new(input.Gamepad))
	case "point":
		if c.X == nil || c.Y == nil {
			return errors.New("a point needs an x and a y")
		}
	case "prompt":
		if c.Text == nil {
			return errors.New("a prompt needs a text")
		}
	case "wheel", "set":
	default:
		if !slices.Contains(commonTypes, c.Type) {
			return oneOf("message type", c.Type, typesFor(spec))
		}
	}
	return nil
}

// typesFor lists the types of message that a model takes.
func typesFor(spec *input.Spec) []string {
	types := slices.Clone(commonTypes)
	for name, declared := range map[string]bool{"wheel": spec.Mouse, "point": spec.Pointer, "set": len(spec.Controls) > 0, "prompt": spec.LivePrompt} {
		if declared {
			types = append(types, name)
		}
	}
	slices.Sort(types[len(commonTypes):])
	return types
}

// Input returns the event that a parsed message stands for, if any, without its time.
func (c *ClientMessage) Input() (event input.Event, ok bool) {
	event = input.Event{Kind: input.Kind(c.Type), Seq: c.Seq}
	switch c.Type {
	case "action":
		event.Kind, event.Key = input.Kind(c.Event), c.Key
		return event, c.Event != "step"
	case "event":
		if event.Kind = input.Text; !eventstate.Clears(c.State) {
			event.Text = c.EventID
		}
	case "look":
		event.DX, event.DY = c.DX, c.DY
	case "wheel":
		event.DY = c.DY
	case "point":
		event.X, event.Y = *c.X, *c.Y
	case "gamepad":
		event.Gamepad = *c.Gamepad
	case "set":
		event.Name, event.Value = c.Name, c.Value
	case "prompt":
		event.Text = *c.Text
	default:
		return input.Event{}, false
	}
	return event, true
}

func (c *ClientMessage) normalizeAction(spec *input.Spec) error {
	if c.Nested != nil {
		c.Action = Action{c.Nested.Event, c.Nested.Key, cmp.Or(c.Nested.Seq, c.Seq)}
	}
	c.Event, c.Key = normalName(c.Event), spec.KeyName(c.Key)
	if err := oneOf("action event", c.Event, actionEvents); err != nil {
		return err
	}
	if c.Event != "step" && c.Key == "" {
		return fmt.Errorf("a %s needs a key", c.Event)
	}
	return nil
}

func (c *ClientMessage) normalizeEvent() error {
	c.EventID = strings.TrimSpace(cmp.Or(c.EventID, c.ID))
	c.State = cmp.Or(normalName(c.State), eventstate.Default)
	if eventstate.Clears(c.State) {
		c.EventID = fmt.Sprintf("%.64s", c.EventID) // any id will do, and it is echoed
		return nil
	}
	if err := oneOf("event state", c.State, eventstate.All()); err != nil {
		return err
	}
	if c.EventID == "" {
		return errors.New("an event needs an event_id")
	}
	return nil
}

func (c *ClientMessage) checkDisplay() error {
	const dayInMS = 24 * 60 * 60 * 1000
	if c.Seq == 0 || c.LatencyMS == nil || min(*c.LatencyMS, c.DecodeMS) < 0 || max(*c.LatencyMS, c.DecodeMS) > dayInMS {
		return errors.New("a displayed message needs a positive seq, and a latency_ms between 0 and a day")
	}
	return nil
}

func normalName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func lastPart(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

func oneOf(what, name string, valid []string) error {
	if slices.Contains(valid, name) {
		return nil
	}
	return fmt.Errorf("unknown %s %.64q; use one of %s", what, name, strings.Join(valid, ", "))
}
