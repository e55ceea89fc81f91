// Package protocol has every message between a client and its session, and
// their checks. docs/reference/protocol.md describes them.
package protocol

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/worldtick/worldtick/core/input"
)

// ServerMessage is a message from a session to its client.
type ServerMessage interface{ kind() string }

// TypeOf returns a message's "type" field.
func TypeOf(message ServerMessage) string { return message.kind() }

// The messages from the server.
type (
	// Waiting gives a position in line, from 1.
	Waiting struct {
		Position int `json:"position"`
		// WaitS estimates the wait in seconds. It is 0 until there is something to go by.
		WaitS float64 `json:"wait_s,omitempty"`
	}
	// Admitted ends the wait.
	Admitted struct{}
	// TimeLimit says how long the session may go on.
	TimeLimit struct {
		RemainingS float64 `json:"remaining_s"`
	}
	// Catalogue has a rollout's own text events.
	Catalogue struct {
		Events     []input.TextEvent `json:"events"`
		BasePrompt string            `json:"base_prompt"`
	}
	// State is what the model's next step will get.
	State struct {
		Event    *string        `json:"event"`
		Prompt   string         `json:"prompt"`
		Controls map[string]any `json:"controls"`
	}
	// ChunkDone reports a finished step.
	ChunkDone struct {
		ChunkIndex       int        `json:"chunk_index"`
		NumFrames        int        `json:"num_frames"`
		EnqueuedFrames   int        `json:"enqueued_frames"`
		FPS              float64    `json:"fps"`
		Resolution       Resolution `json:"resolution"`
		Model            string     `json:"model"`
		GenMS            float64    `json:"gen_ms"`
		EnqueueMS        float64    `json:"enqueue_ms"`
		PlayMS           float64    `json:"play_ms"`
		QueueDepth       int        `json:"queue_depth"`
		LagMS            float64    `json:"lag_ms"`
		LatencyMS        *float64   `json:"latency_ms,omitempty"`
		ControlLatencyMS *float64   `json:"control_latency_ms,omitempty"`
		ConsumedActions  int        `json:"consumed_actions,omitempty"`
		ActiveEventID    *string    `json:"active_event_id"`
		Own              Fields     `json:"-"`
	}
	// Reflects names the first frame that shows an input.
	Reflects struct {
		Seq uint32 `json:"seq"`
		RTP uint32 `json:"rtp_timestamp"`
	}
	// EventAck answers an event.
	EventAck struct {
		EventID       *string `json:"event_id"`
		State         string  `json:"state"`
		ActiveEventID *string `json:"active_event_id"`
	}
	// ResetAck answers a reset.
	ResetAck struct {
		Generation int `json:"generation"`
	}
	// Error reports a bad message or a failure of the model.
	Error struct {
		Message string `json:"message"`
	}
	// GenerationComplete says that a rollout has run out, and the session stays open.
	GenerationComplete struct{}
	// Draining says that the server is about to stop.
	Draining struct{}
	// Closed is the last message.
	Closed struct {
		Reason string `json:"reason"`
	}
)

// Resolution is a frame's size in pixels.
type Resolution struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

func (Waiting) kind() string            { return "waiting" }
func (Admitted) kind() string           { return "admitted" }
func (TimeLimit) kind() string          { return "time_limit" }
func (Catalogue) kind() string          { return "catalogue" }
func (State) kind() string              { return "state" }
func (ChunkDone) kind() string          { return "chunk_done" }
func (Reflects) kind() string           { return "reflects" }
func (EventAck) kind() string           { return "event_ack" }
func (ResetAck) kind() string           { return "reset_ack" }
func (Error) kind() string              { return "error" }
func (GenerationComplete) kind() string { return "generation_complete" }
func (Draining) kind() string           { return "draining" }
func (Closed) kind() string             { return "closed" }

// The reasons in a Closed.
const (
	ReasonCompleted    = "completed"
	ReasonModelFailed  = "model_failed"
	ReasonTimeout      = "timeout"
	ReasonShutdown     = "shutdown"
	ReasonDisconnected = "disconnected"
	ReasonTimeLimit    = "time_limit"
	ReasonIdle         = "idle"
	ReasonReplaced     = "replaced"
)

// Encode cannot fail: the messages hold only text and finite numbers.
func Encode(message ServerMessage) []byte {
	body, _ := json.Marshal(message)
	data := append(make([]byte, 0, len(body)+32), `{"type":"`...)
	data = append(append(data, message.kind()...), '"')
	if members := body[1 : len(body)-1]; len(members) > 0 {
		data = append(append(data, ','), members...)
	}
	if chunk, ok := message.(ChunkDone); ok {
		data = append(data, chunk.Own.encoded...)
	}
	return append(data, '}')
}

var decoders = map[string]func([]byte) (ServerMessage, error){}

func register[T ServerMessage](zero T) {
	decoders[zero.kind()] = func(data []byte) (ServerMessage, error) {
		var message T
		err := json.Unmarshal(data, &message)
		return message, err
	}
}

func init() {
	register(Waiting{})
	register(Admitted{})
	register(TimeLimit{})
	register(Catalogue{})
	register(State{})
	register(ChunkDone{})
	register(Reflects{})
	register(EventAck{})
	register(ResetAck{})
	register(Error{})
	register(GenerationComplete{})
	register(Draining{})
	register(Closed{})
}

// Decode returns a server's message as a value of its own type.
func Decode(data []byte) (ServerMessage, error) {
	var head struct{ Type string }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	decode, known := decoders[head.Type]
	if !known {
		return nil, fmt.Errorf("unknown message type %.64q", head.Type)
	}
	return decode(data)
}

// Milliseconds rounds to a tenth, as messages give times.
func Milliseconds(d time.Duration) float64 {
	return math.Round(float64(d)/float64(100*time.Microsecond)) / 10
}

// Nullable makes empty text null.
func Nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
