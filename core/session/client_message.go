package session

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/protocol/eventstate"
)

var (
	messageTypes = []string{"action", "event", "heartbeat", "disconnect", "look", "gamepad", "reset", "displayed"}
	actionEvents = []string{"keydown", "keyup", "step"}
)

type action struct {
	Event string `json:"event"`
	Key   string `json:"key"`
	Seq   uint32 `json:"seq"`
}

// clientMessage has the fields of every type of message. Unknown fields are
// ignored, so that a newer page can talk to an older server.
type clientMessage struct {
	Type string `json:"type"`
	action
	Action *action `json:"action"`

	EventID string `json:"event_id"`
	ID      string `json:"id"`
	State   string `json:"state"`

	Keys []string `json:"keys"`

	DX float64 `json:"dx"`
	DY float64 `json:"dy"`
	input.Gamepad

	Inputs map[string]any `json:"inputs"`

	RTP       uint32   `json:"rtp_timestamp"`
	LatencyMS *float64 `json:"latency_ms"`
	DecodeMS  float64  `json:"decode_ms"`
}

// parseMessage returns a message in its normal form: names trimmed and in
// lower case, and the alternative spellings of a field folded into one.
func parseMessage(data []byte, maxBytes int) (clientMessage, error) {
	var message clientMessage
	if len(data) > maxBytes {
		markOversized.Hit()
		return message, fmt.Errorf("the message is too large: max_message_bytes is %d", maxBytes)
	}
	if err := json.Unmarshal(data, &message); err != nil {
		if wrongType := new(json.UnmarshalTypeError); errors.As(err, &wrongType) && wrongType.Field != "" {
			return message, fmt.Errorf("the message's field %q cannot be a %.40s", lastPart(wrongType.Field), wrongType.Value)
		}
		return message, errors.New(`the message is not a JSON object; send one like {"type":"heartbeat"}`)
	}
	message.Type = normalName(message.Type)
	var err error
	switch message.Type {
	case "action":
		err = message.normalizeAction()
	case "event":
		err = message.normalizeEvent()
	case "heartbeat":
		for i, key := range message.Keys {
			message.Keys[i] = input.NormalizeKey(key)
		}
	case "displayed":
		err = message.checkDisplay()
	default:
		err = oneOf("message type", message.Type, messageTypes)
	}
	return message, err
}

func (c *clientMessage) normalizeAction() error {
	if c.Action != nil {
		c.action = action{c.Action.Event, c.Action.Key, cmp.Or(c.Action.Seq, c.Seq)}
	}
	c.Event, c.Key = normalName(c.Event), input.NormalizeKey(c.Key)
	if err := oneOf("action event", c.Event, actionEvents); err != nil {
		return err
	}
	if c.Event != "step" && c.Key == "" {
		return fmt.Errorf("a %s needs a key", c.Event)
	}
	return nil
}

func (c *clientMessage) normalizeEvent() error {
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

func (c *clientMessage) checkDisplay() error {
	const dayInMS = 24 * 60 * 60 * 1000
	if c.Seq == 0 || c.LatencyMS == nil || min(*c.LatencyMS, c.DecodeMS) < 0 || max(*c.LatencyMS, c.DecodeMS) > dayInMS {
		return errors.New("a displayed message needs a positive seq, and a latency_ms between 0 and a day")
	}
	return nil
}

func (c *clientMessage) display() Display {
	const ms = float64(time.Millisecond)
	return Display{Seq: c.Seq, RTP: c.RTP, Latency: time.Duration(*c.LatencyMS * ms), Decode: time.Duration(c.DecodeMS * ms)}
}

func normalName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func lastPart(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

func oneOf(what, name string, valid []string) error {
	if slices.Contains(valid, name) {
		return nil
	}
	return fmt.Errorf("unknown %s %.64q; use one of %s", what, name, strings.Join(valid, ", "))
}
