package viewer

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/scenario"
)

var (
	stepMessage       = encode(protocol.ClientMessage{Type: "action", Nested: &protocol.Action{Event: "step"}})
	heartbeatMessage  = encode(protocol.ClientMessage{Type: "heartbeat"})
	disconnectMessage = encode(protocol.ClientMessage{Type: "disconnect"})
)

func resetMessage(seed *uint64) []byte {
	message := protocol.ClientMessage{Type: "reset"}
	if seed != nil {
		message.Seed = new(uint32(*seed))
	}
	return encode(message)
}

// inputMessage keeps the script's own spelling of keys and states, for the server to read.
func inputMessage(action *scenario.Action, event input.Event) []byte {
	message := protocol.ClientMessage{Type: string(action.Do), DX: event.DX, DY: event.DY, Name: event.Name, Value: event.Value}
	switch action.Do {
	case scenario.KeyDown, scenario.KeyUp:
		message.Type, message.Nested = "action", &protocol.Action{Event: string(action.Do), Key: action.Key, Seq: event.Seq}
	case scenario.Event:
		message.EventID, message.State = action.ID, cmp.Or(action.State, "trigger")
	case scenario.Gamepad:
		message.Gamepad = &event.Gamepad
	case scenario.Point:
		message.X, message.Y = &event.X, &event.Y
	case scenario.Prompt:
		message.Text = &event.Text
	}
	return encode(message)
}

func encode(message protocol.ClientMessage) []byte {
	text, _ := json.Marshal(message) // its values are plain, and its numbers finite
	return text
}

// read only checks the commonest message, which has no field of use.
func read(text []byte) (protocol.ServerMessage, error) {
	if bytes.HasPrefix(text, []byte(`{"type":"chunk_done",`)) && json.Valid(text) {
		return protocol.ChunkDone{}, nil
	}
	return protocol.Decode(text)
}
