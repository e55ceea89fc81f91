package spec

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"
)

// fields are those of a message from the server, as encoding/json reads them.
type fields map[string]any

// promise is a message that the client must get at this instant.
type promise struct {
	kind    string
	because string
	fields  fields
	// optional is set if the session may have forgotten it, for a limit on memory.
	optional bool
}

// Values that a promise may give in place of a field's own.
type (
	// mentioning is any text that has this in it.
	mentioning string
	// milliseconds is this time, to a tenth of one.
	milliseconds time.Duration
	absent       struct{}
)

// dialogue pairs each message from the server with the reason for it.
type dialogue struct {
	open     bool
	openedAt time.Duration
	// promised and told are those of this instant that have not met.
	promised []promise
	told     []fields
	// standing has the latest message of each kind that describes a state, on this connection.
	standing map[string]fields
	// erredAt is when the client was last sent an error.
	erredAt   time.Duration
	dismissed bool
}

// promise is void while there is no channel to take the message.
func (s *Session) promise(kind, because string, want fields) {
	if s.open {
		s.promised = append(s.promised, promise{kind: kind, because: because, fields: want})
	}
}

func (s *Session) tell(data []byte) {
	var read any // which is quicker to fill than a named map
	err := json.Unmarshal(data, &read)
	message, isObject := read.(map[string]any)
	if err != nil || !isObject || !s.open || s.dismissed {
		s.broke(Protocol, "sent %.200q, which is not JSON, has no channel or follows \"closed\"", data)
		return
	}
	switch kind, _ := message["type"].(string); kind {
	case "waiting", "catalogue", "state", "draining", "time_limit":
		s.standing[kind] = message
		s.checkStanding(kind, message)
		return
	case "chunk_done":
		s.checkChunkDone(message)
		return
	case "error":
		s.erredAt = s.now
	case "closed":
		s.dismissed = true
	}
	s.told = append(s.told, message)
}

func (s *Session) pair() {
	s.promised = slices.DeleteFunc(s.promised, func(p promise) bool {
		if i := slices.IndexFunc(s.told, func(told fields) bool { return told["type"] == p.kind }); p.optional && (i < 0 || differs(s.told[i], p.fields) != "") {
			return true
		}
		message := s.takeTold(p.kind)
		if message != nil {
			s.compare(message, p.because, p.fields)
		}
		return message != nil
	})
}

func (s *Session) takeTold(kind string) (message fields) {
	if i := slices.IndexFunc(s.told, func(told fields) bool { return told["type"] == kind }); i >= 0 {
		message = s.told[i]
		s.told = slices.Delete(s.told, i, i+1)
	}
	return message
}

// differs names a field that is not as wanted, if there is one.
func differs(message, want fields) (wrong string) {
	for name, value := range want {
		if got, given := message[name]; !fits(got, given, value) {
			wrong = max(wrong, name)
		}
	}
	return wrong
}

func (s *Session) compare(message fields, because string, want fields) {
	if wrong := differs(message, want); wrong != "" {
		s.broke(Protocol, "sent %s for %s, and its %s should be %s", show(message), because, wrong, show(want[wrong]))
	}
}

func fits(got any, given bool, want any) bool {
	number, isNumber := got.(float64)
	switch want := want.(type) {
	case absent:
		return !given
	case mentioning:
		text, _ := got.(string)
		return text != "" && strings.Contains(text, string(want))
	case milliseconds:
		return isNumber && math.Abs(number-1000*time.Duration(want).Seconds()) <= 0.051
	case int:
		return isNumber && number == float64(want)
	}
	return given && reflect.DeepEqual(got, want)
}

func show(value any) string {
	switch value := value.(type) {
	case absent:
		return "left out"
	case mentioning:
		return fmt.Sprintf("a text that mentions %q", value)
	case milliseconds:
		return time.Duration(value).String()
	}
	text, _ := json.Marshal(value)
	return fmt.Sprintf("%.400s", text)
}

// asJSON returns a value as it reads after a trip through JSON.
func asJSON(value any) (read any) {
	text, _ := json.Marshal(value)
	_ = json.Unmarshal(text, &read)
	return read
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (s *Session) settleDialogue() {
	if s.pair(); len(s.promised) > 0 {
		s.broke(Protocol, "sent no %s for %s", s.promised[0].kind, s.promised[0].because)
	}
	if len(s.told) > 0 {
		s.broke(Protocol, "sent %s for no reason", show(s.told[0]))
	}
	s.promised, s.told = s.promised[:0], s.told[:0]
	if s.open && !s.closed {
		s.settleStanding()
	}
}

// checkStanding checks that a message which describes a state applies at all.
func (s *Session) checkStanding(kind string, message fields) {
	applies := true
	switch kind {
	case "waiting":
		wait, _ := message["wait_s"].(float64)
		applies = !s.placed && wait >= 0
	case "draining":
		applies = s.draining
	case "state":
		applies = s.hasState()
		s.stateStale = true
	case "time_limit":
		remaining, _ := message["remaining_s"].(float64)
		applies = s.placed && math.Abs(remaining-(s.placedAt+s.Config.TimeLimit-s.now).Seconds()) < 0.1
	}
	if !applies {
		s.broke(Protocol, "sent %s, which is not so", show(message))
	}
}

// settleStanding checks that what the client has been told of each state is still true.
func (s *Session) settleStanding() {
	need := func(kind, because string, want fields) {
		if message := s.standing[kind]; message == nil {
			s.broke(Protocol, "sent no %s for %s", kind, because)
		} else {
			s.compare(message, because, want)
		}
	}
	if !s.placed {
		need("waiting", "a player in line", s.waiting)
		return
	}
	if s.Config.TimeLimit > 0 {
		need("time_limit", "a player who has one", nil)
	}
	if s.draining {
		need("draining", "a player of a server that is shutting down", nil)
	}
	if !s.stateStale || !s.started {
		return
	}
	s.stateStale = false
	declared := &s.Info.Input
	if s.standing["catalogue"] != nil || s.inputs.BasePrompt != declared.BasePrompt || !slices.Equal(s.inputs.Events, declared.Events) {
		events := []any{}
		for _, event := range s.inputs.Events {
			events = append(events, map[string]any{"id": event.ID, "label": event.Label, "prompt": event.Prompt})
		}
		need("catalogue", "a world with prompts of its own", fields{"events": events, "base_prompt": s.inputs.BasePrompt})
	}
	if s.hasState() {
		want := fields{"event": orNull(s.latest.event), "prompt": s.latest.promptIn(&s.inputs)}
		if len(s.latest.values) > 0 {
			want["controls"] = asJSON(s.latest.values)
		}
		need("state", "the latest change", want)
	}
}

func (s *Session) hasState() bool { return s.Info.Input.LivePrompt || len(s.Info.Input.Controls) > 0 }
