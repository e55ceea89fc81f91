package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/session"
)

const (
	maxMotion = 100_000
	maxText   = 10_000
)

type action struct {
	Event, Key string
	Seq        uint32
}

// request has the fields of every message from a client.
type request struct {
	action
	input.Gamepad
	Action                *action
	Type, ID, State, Name string
	EventID               string `json:"event_id"`
	Keys                  []string
	DX, DY                float64
	X, Y                  *float64
	Text                  *string
	Value                 json.RawMessage
	Inputs                map[string]any
	Seed                  *uint32
	RTP                   uint32   `json:"rtp_timestamp"`
	Latency               *float64 `json:"latency_ms"`
	Decode                float64  `json:"decode_ms"`
}

// refusal is why a message gets an error: a word that the error must have in it.
type refusal struct{ mention string }

func tidy(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// hear takes a message from the client. ignored is what the session says that it did with it.
func (s *Session) hear(data []byte, ignored bool) {
	s.heardAt = s.now
	if s.now-s.secondBegan >= time.Second {
		s.secondBegan, s.inSecond = s.now, 0
	}
	s.inSecond++
	if s.inSecond == s.Config.MaxMessagesPerSecond+1 {
		s.promise("error", "one message too many", fields{"message": mentioning("max_messages_per_second")})
	}
	r, refused := s.read(data)
	dropped := s.inSecond > s.Config.MaxMessagesPerSecond && (refused != nil || !s.letsGo(&r))
	switch {
	case ignored && !dropped && r.Event == "keyup":
		s.broke(NoReleaseLost, "ignored %.200q", data)
	case ignored != dropped:
		s.broke(InputKept, "took message %d of a second, %.200q, as ignored: %v", s.inSecond, data, ignored)
	}
	if dropped {
		return
	}
	if refused == nil {
		refused = s.obey(&r)
	}
	if refused != nil {
		s.promise("error", fmt.Sprintf("%.200q", data), fields{"message": mentioning(refused.mention)})
	}
}

func (s *Session) read(data []byte) (r request, refused *refusal) {
	switch {
	case len(data) > s.Config.MaxMessageBytes:
		return r, &refusal{"max_message_bytes"}
	case string(data) == `{"type":"heartbeat"}`:
		return request{Type: "heartbeat"}, nil
	case json.Unmarshal(data, &r) != nil:
		return r, &refusal{}
	}
	if r.Action != nil {
		r.action = action{r.Action.Event, r.Action.Key, cmp.Or(r.Action.Seq, r.Seq)}
	}
	r.Type, r.Event, r.Key = tidy(r.Type), tidy(r.Event), s.keyNamed(r.Key)
	return r, nil
}

// letsGo reports whether a message gets through a flood.
func (s *Session) letsGo(r *request) bool {
	return r.Type == "disconnect" ||
		r.Type == "action" && r.Event == "keyup" && slices.Contains(s.latest.down, r.Key) ||
		r.Type == "gamepad" && r.Gamepad == input.Gamepad{} && s.latest.pad != input.Gamepad{}
}

func (s *Session) obey(r *request) *refusal {
	switch r.Type {
	case "action":
		return s.press(r)
	case "event":
		return s.trigger(r)
	case "heartbeat":
		return s.restate(r.Keys)
	case "reset":
		return s.reset(r)
	case "displayed":
		return s.display(r)
	case "disconnect":
		s.leaving = true
		return nil
	case "look", "wheel", "point", "gamepad", "set", "prompt":
		if r.Type == "point" && (r.X == nil || r.Y == nil) || r.Type == "prompt" && r.Text == nil {
			return &refusal{r.Type}
		}
		s.activeAt = s.now // a player whose input is refused is not idle
		event, refused := s.eventOf(r)
		if refused != nil {
			return refused
		}
		return s.accept(event)
	}
	return &refusal{"type"}
}

func (s *Session) eventOf(r *request) (event input.Event, refused *refusal) {
	event = input.Event{Kind: input.Kind(r.Type), Seq: r.Seq}
	declared, good, mention := &s.Info.Input, true, r.Type
	within := func(least, most float64, values ...float64) bool {
		return slices.Min(values) >= least && slices.Max(values) <= most
	}
	switch pad := r.Gamepad; r.Type {
	case "look":
		event.DX, event.DY, good = r.DX, r.DY, within(-maxMotion, maxMotion, r.DX, r.DY)
	case "wheel":
		event.DY, good = r.DY, declared.Mouse && within(-maxMotion, maxMotion, r.DY)
	case "point":
		event.X, event.Y, good = *r.X, *r.Y, declared.Pointer && within(0, 1, *r.X, *r.Y)
	case "gamepad":
		event.Gamepad, good = pad, within(-1, 1, pad.LeftX, pad.LeftY, pad.RightX, pad.RightY) && within(0, 1, pad.LeftTrigger, pad.RightTrigger)
	case "prompt":
		event.Text, good = *r.Text, declared.LivePrompt && utf8.RuneCountInString(*r.Text) <= maxText
	case "set":
		i := slices.IndexFunc(declared.Controls, func(control input.Control) bool { return control.Name == r.Name })
		if event.Name, good, mention = r.Name, i >= 0, "control"; good {
			event.Value, good = valueOf(&declared.Controls[i], r.Value)
			mention = r.Name
		}
	}
	if !good {
		return event, &refusal{mention}
	}
	return event, nil
}

func (s *Session) press(r *request) *refusal {
	switch {
	case !slices.Contains([]string{"keydown", "keyup", "step"}, r.Event):
		return &refusal{"event"}
	case r.Event != "step" && r.Key == "":
		return &refusal{"key"}
	case r.Event == "step" || !s.declares(r.Key) || r.Event == "keyup" && !slices.Contains(s.latest.down, r.Key):
		s.asked = true
		return nil
	}
	return s.accept(input.Event{Kind: input.Kind(r.Event), Key: r.Key, Seq: r.Seq})
}

func (s *Session) trigger(r *request) *refusal {
	id, state := strings.TrimSpace(cmp.Or(r.EventID, r.ID)), cmp.Or(tidy(r.State), "trigger")
	event := input.Event{Kind: input.Text, Seq: r.Seq}
	switch state {
	case "clear", "release", "off", "none":
		id = fmt.Sprintf("%.64s", id)
	case "trigger", "hold", "on":
		if event.Text = id; id == "" {
			return &refusal{"event_id"}
		}
		if s.activeAt = s.now; textEvent(&s.inputs, id) == nil {
			return &refusal{"event"}
		}
	default:
		return &refusal{"state"}
	}
	refused := s.accept(event)
	if refused == nil {
		s.promise("event_ack", "an event", fields{"event_id": orNull(id), "state": state, "active_event_id": orNull(event.Text)})
	}
	return refused
}

func (s *Session) restate(keys []string) *refusal {
	if keys == nil {
		return nil
	}
	for i, key := range keys {
		keys[i] = s.keyNamed(key)
	}
	for _, key := range slices.Sorted(slices.Values(s.latest.down)) {
		if !slices.Contains(keys, key) {
			s.buffer(input.Event{At: s.now, Kind: input.KeyUp, Key: key})
		}
	}
	for _, key := range keys {
		if !s.declares(key) || slices.Contains(s.latest.down, key) {
			continue
		}
		if refused := s.accept(input.Event{Kind: input.KeyDown, Key: key}); refused != nil {
			return refused
		}
	}
	if len(s.latest.down) > 0 {
		s.activeAt = s.now
	}
	return nil
}

func (s *Session) display(r *request) *refusal {
	const day = 24 * 60 * 60 * 1000
	if r.Seq == 0 || r.Latency == nil || min(*r.Latency, r.Decode) < 0 || max(*r.Latency, r.Decode) > day {
		return &refusal{"displayed"}
	}
	i := slices.IndexFunc(s.reflected, func(sent reflected) bool { return sent.seq == r.Seq })
	if i < 0 {
		return nil
	}
	// No player sees a frame before it plays, or after its own report arrives.
	sent, latency := s.reflected[i], time.Duration(*r.Latency*float64(time.Millisecond))
	s.report = report{*r, latency >= (sent.played-sent.arrived)/2-10*time.Millisecond, !sent.optional && latency >= sent.played-sent.arrived && latency <= s.now-sent.arrived+time.Second}
	return nil
}

type reflected struct {
	seq             uint32
	arrived, played time.Duration
	optional        bool
}

// report is a "displayed" of this instant, which may go into the latency metric, or is owed a place there.
type report struct {
	request
	possible, owed bool
}

func (s *Session) checkDisplay(display session.Display) {
	r := s.report
	near := func(took time.Duration, ms float64) bool { return math.Abs(1000*took.Seconds()-ms) < 0.001 }
	if !r.possible || display.Seq != r.Seq || display.RTP != r.RTP || !near(display.Latency, *r.Latency) || !near(display.Decode, r.Decode) {
		s.broke(Protocol, "noted the display %+v, which its player did not report or cannot have seen", display)
		return
	}
	i := slices.IndexFunc(s.reflected, func(sent reflected) bool { return sent.seq == r.Seq })
	s.report, s.reflected = report{}, slices.Delete(s.reflected, i, i+1)
}
