package session

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
)

type (
	plainMessage struct {
		Type string `json:"type"`
	}
	waitingMessage struct {
		Type     string `json:"type"`
		Position int    `json:"position"`
	}
	errorMessage struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	closedMessage struct {
		Type   string `json:"type"`
		Reason string `json:"reason"`
	}
	eventAckMessage struct {
		Type          string  `json:"type"`
		EventID       *string `json:"event_id"`
		State         string  `json:"state"`
		ActiveEventID *string `json:"active_event_id"`
	}
	resetAckMessage struct {
		Type       string `json:"type"`
		Generation int    `json:"generation"`
	}
	reflectsMessage struct {
		Type string `json:"type"`
		Seq  uint32 `json:"seq"`
		RTP  uint32 `json:"rtp_timestamp"`
	}
	catalogueMessage struct {
		Type       string            `json:"type"`
		Events     []input.TextEvent `json:"events"`
		BasePrompt string            `json:"base_prompt"`
	}
	resolution struct {
		Width  int `json:"width"`
		Height int `json:"height"`
	}
	chunkDoneMessage struct {
		Type             string     `json:"type"`
		ChunkIndex       int        `json:"chunk_index"`
		NumFrames        int        `json:"num_frames"`
		EnqueuedFrames   int        `json:"enqueued_frames"`
		FPS              float64    `json:"fps"`
		Resolution       resolution `json:"resolution"`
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

		own fields
	}
)

// encode cannot fail: the messages hold only text and finite numbers.
func encode(message any) []byte {
	data, _ := json.Marshal(message)
	if chunk, ok := message.(*chunkDoneMessage); ok && len(chunk.own.encoded) > 0 {
		data = append(append(data[:len(data)-1], chunk.own.encoded...), '}')
	}
	return data
}

const (
	maxFields     = 32
	maxFieldBytes = 4096
)

// fields are a model's own figures, bounded and ready to join a chunk_done.
type fields struct {
	values map[string]any
	// encoded is `,"name":value` for each.
	encoded []byte
	// refused names the first that was left out, for the log.
	refused string
}

var reservedFields = func() map[string]bool {
	names := map[string]bool{}
	for field := range reflect.TypeFor[chunkDoneMessage]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	return names
}()

// boundFields leaves out what is not JSON, is past the limits or would pose as
// one of the runtime's own fields.
func boundFields(given map[string]any) fields {
	var kept fields
	if len(given) == 0 {
		return kept
	}
	kept.values = make(map[string]any, min(len(given), maxFields))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, err := json.Marshal(given[name])
		entry := fmt.Appendf(nil, ",%s:%s", encode(name), value)
		if err != nil || reservedFields[name] || len(kept.values) == maxFields || len(kept.encoded)+len(entry) > maxFieldBytes {
			if kept.refused == "" {
				kept.refused = name
			}
			continue
		}
		kept.values[name], kept.encoded = given[name], append(kept.encoded, entry...)
	}
	return kept
}

// milliseconds rounds to a tenth.
func milliseconds(d time.Duration) float64 {
	return math.Round(float64(d)/float64(100*time.Microsecond)) / 10
}

func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// playerText bounds an error's length. The log has all of it.
func playerText(err error) string { return fmt.Sprintf("%.1000s", err.Error()) }
