package viewer

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/scenario"
)

// message is one to the server. The frequent kinds have types of their own, which encode faster.
type message map[string]any

type keyMessage struct {
	Type   string    `json:"type"`
	Action keyAction `json:"action"`
	Seq    uint32    `json:"seq,omitempty"`
}

type keyAction struct {
	Event scenario.Verb `json:"event"`
	Key   string        `json:"key"`
}

type displayedMessage struct {
	Type      string  `json:"type"`
	Seq       uint32  `json:"seq"`
	RTP       uint32  `json:"rtp_timestamp"`
	LatencyMS float64 `json:"latency_ms"`
	DecodeMS  float64 `json:"decode_ms"`
}

var (
	stepMessage      = encode(message{"type": "action", "action": message{"event": "step"}})
	heartbeatMessage = encode(message{"type": "heartbeat"})
)

func resetMessage(seed *uint64) []byte {
	if seed == nil {
		return encode(message{"type": "reset"})
	}
	return encode(message{"type": "reset", "seed": *seed})
}

// inputMessage keeps the script's own spelling of keys and states, for the server to read.
func inputMessage(action *scenario.Action, event input.Event) any {
	switch action.Do {
	case scenario.Event:
		return message{"type": "event", "event_id": action.ID, "state": cmp.Or(action.State, "trigger")}
	case scenario.Look:
		return message{"type": "look", "dx": event.DX, "dy": event.DY}
	case scenario.Gamepad:
		m := message{"type": "gamepad"}
		_ = json.Unmarshal(encode(event.Gamepad), &m)
		return m
	case scenario.Wheel:
		return message{"type": "wheel", "dy": event.DY}
	case scenario.Point:
		return message{"type": "point", "x": event.X, "y": event.Y}
	case scenario.Set:
		return message{"type": "set", "name": event.Name, "value": event.Value}
	case scenario.Prompt:
		return message{"type": "prompt", "text": event.Text}
	}
	return keyMessage{"action", keyAction{action.Do, action.Key}, event.Seq}
}

func encode(m any) []byte {
	text, _ := json.Marshal(m) // its values are plain, and its numbers finite
	return text
}

// received has the fields of a server's message that the viewer uses.
type received struct {
	Type, Message, Reason, State string
	EventID                      string `json:"event_id"`
	Position                     int
	Seq                          uint32
	RTP                          uint32 `json:"rtp_timestamp"`
}

// read returns no Type for what is not a message. The commonest has no field of use, so it is only checked.
func read(text []byte) received {
	if bytes.HasPrefix(text, []byte(`{"type":"chunk_done",`)) && json.Valid(text) {
		return received{Type: "chunk_done"}
	}
	var m received
	if json.Unmarshal(text, &m) != nil {
		return received{}
	}
	return m
}
