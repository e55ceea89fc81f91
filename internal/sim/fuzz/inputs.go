package fuzz

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/scenario"
)

var prompts = []string{"a storm", "A red barn at dusk.", "雪の夜", `say "hi" <b>&`, ""}

func (s *story) key() string { return oneOf(s.swarm, keysOf(s.model)...) }

func (s *story) taps() {
	hold := s.span(0, oneOf(s.swarm, 10*ms, 1500*ms))
	s.add(s.repeated(scenario.Action{Do: scenario.Tap, Key: s.key(), Hold: &hold}, 1200*ms, 6))
}

func (s *story) holdKey() {
	key := oneOf(s.swarm, s.key(), s.key(), "ArrowUp", "W", "F13")
	s.add(scenario.Action{Do: oneOf(s.swarm, scenario.KeyDown, scenario.KeyDown, scenario.KeyUp), Key: key})
	if s.coin() {
		s.pause()
		held := oneOf(s.swarm, []string{}, []string{s.key()}, []string{strings.ToUpper(s.key()), "f13", s.key()})
		s.add(s.repeated(raw(fields{"type": "heartbeat", "keys": held}), 2*time.Second, 5))
	}
}

func (s *story) eventID() string {
	ids := []string{"unheard-of"}
	for _, event := range s.model.Input.Events {
		ids = append(ids, event.ID)
	}
	return oneOf(s.swarm, ids...)
}

func (s *story) textEvent() {
	s.add(s.repeated(scenario.Action{Do: scenario.Event, ID: s.eventID(), State: oneOf(s.swarm, "", "", "clear", "hold")}, 2*time.Second, 4))
}

// analog mostly uses what the model declares. The rest must be refused or ignored.
func (s *story) analog() {
	spec := &s.model.Input
	stick := func() float64 { return float64(s.evenly(-2, 2)) / 2 }
	share := func() float64 { return float64(s.evenly(0, 4)) / 4 }
	menu := []scenario.Action{
		{Do: scenario.Look, DX: 40 * stick(), DY: 40 * stick()},
		{Do: scenario.Gamepad, Pad: scenario.Pad{
			LeftX: stick(), LeftY: stick(), RightX: stick(), RightY: stick(), LeftTrigger: share(), RightTrigger: share(), Stop: s.coin(),
		}},
		{Do: scenario.Gamepad},
	}
	if spec.Mouse || s.seldom() {
		menu = append(menu, scenario.Action{Do: scenario.Wheel, DY: 2 * stick()})
	}
	if spec.Pointer || s.seldom() {
		menu = append(menu, scenario.Action{Do: scenario.Point, X: share(), Y: share()})
	}
	s.add(s.repeated(oneOf(s.swarm, menu...), 40*ms, 40))
}

func (s *story) setControl() {
	action := scenario.Action{Do: scenario.Set, Name: "unheard-of", Value: "1"}
	if controls := s.model.Input.Controls; len(controls) > 0 {
		control := oneOf(s.swarm, controls...)
		if s.seldom() || s.on[badMessages] && s.coin() {
			s.add(raw(fields{"type": "set", "name": control.Name, "value": s.doubtfulValue(&control), "seq": s.ownSeq()}))
			return
		}
		action.Name, action.Value = control.Name, s.goodValue(&control)
	}
	s.add(s.repeated(action, 300*ms, 3))
}

func (s *swarm) goodValue(control *input.Control) string {
	switch control.Kind {
	case input.SwitchControl:
		return strconv.FormatBool(s.coin())
	case input.ChoiceControl:
		return oneOf(s, control.Choices...)
	case input.TextControl:
		return oneOf(s, prompts...)
	case input.IntegerControl:
		return strconv.FormatFloat(math.Round(s.number(math.Ceil(control.Min), math.Floor(control.Max))), 'f', -1, 64)
	}
	return strconv.FormatFloat(s.number(control.Min, control.Max), 'f', -1, 64)
}

// number takes a range from 0 to 0 as no bound, as declarations do.
func (s *swarm) number(least, most float64) float64 {
	if least == 0 && most == 0 {
		return float64(s.evenly(0, 8))
	}
	return min(least+(most-least)*float64(s.evenly(0, 4))/4, most)
}

// doubtfulValue lies at the edge of a control's declaration, or outside it.
func (s *swarm) doubtfulValue(control *input.Control) any {
	switch numeric := control.Kind == input.NumberControl || control.Kind == input.IntegerControl; {
	case control.Kind == input.TextControl && s.coin():
		return s.longestText()
	case !numeric || s.seldom():
		return oneOf[any](s, nil, true, 5, "5", "ink", []int{1})
	case control.Min == 0 && control.Max == 0:
		return oneOf[json.Number](s, "9007199254740993", "1e999", "9007199254740992", "9007199254740992.0", "9007199254740991.0", "1e17", "2.0", "2.5")
	}
	return oneOf[any](s, control.Min-1, control.Min, control.Min+0.5, control.Max, control.Max+1, json.Number(fmt.Sprintf("%.1f", control.Max)))
}

// longestText is at the limit for a prompt or a control, or just past it.
func (s *swarm) longestText() string { return strings.Repeat("é", 10_000+s.evenly(0, 1)) }

func (s *story) prompt() {
	s.add(s.repeated(scenario.Action{Do: scenario.Prompt, Text: oneOf(s.swarm, prompts...)}, time.Second, 3))
}

// startInputs gives each required input a good value, and some of the others.
func (s *swarm) startInputs(info *model.Info) map[string]string {
	var values map[string]string
	for _, field := range info.StartInputs {
		if field.Kind == model.FileInput || !field.Required && s.coin() {
			continue
		}
		if values == nil {
			values = map[string]string{}
		}
		switch field.Kind {
		case model.ChoiceInput:
			values[field.Name] = oneOf(s, field.Choices...)
		case model.NumberInput:
			values[field.Name] = strconv.FormatFloat(s.number(field.Min, field.Max), 'f', -1, 64)
		default:
			values[field.Name] = oneOf(s, prompts[:len(prompts)-1]...)
		}
	}
	return values
}

func (s *story) seed() *uint64 {
	if !s.on[seeds] || s.coin() {
		return nil
	}
	return new(oneOf[uint64](s.swarm, 0, 7, math.MaxUint32))
}

func (s *story) reset() {
	action := scenario.Action{Do: scenario.Reset, Seed: s.seed()}
	if s.on[startInputs] && s.coin() {
		action = raw(fields{"type": "reset", "inputs": fields{oneOf(s.swarm, "scene", "scene", "unheard-of"): oneOf[any](s.swarm, "a lake", "a cave", 3)}})
	}
	s.add(s.repeated(action, 600*ms, 4))
}

// fields are a message that no verb sends.
type fields map[string]any

func raw(message fields) scenario.Action {
	text, _ := json.Marshal(message) // its values are plain
	return scenario.Action{Do: scenario.Send, Text: string(text)}
}

// ownSeq is far from the numbers that a simulated client gives its presses.
func (s *story) ownSeq() int { return 900_000 + len(s.script) }

// otherSpelling sends a good message as another client might write it.
func (s *story) otherSpelling() {
	key, seq := oneOf(s.swarm, s.key(), " "+strings.ToUpper(s.key()), "ArrowLeft", " ", "Spacebar"), s.ownSeq()
	s.add(raw(oneOf(s.swarm,
		fields{"type": "action", "event": oneOf(s.swarm, "keydown", "KeyDown", "keyup", "step"), "key": key},
		fields{"type": " Action", "action": fields{"event": "keyup", "key": key, "seq": seq}, "new_field": true},
		fields{"type": "action", "action": fields{"event": "keyup", "key": s.key()}, "seq": seq},
		fields{"type": "event", "id": s.eventID(), "seq": seq},
		fields{"type": "event", "event_id": " " + s.eventID(), "state": oneOf(s.swarm, "ON", "hold", "release", "off", "none")},
		fields{"type": "event", "state": "clear"},
		fields{"type": "look", "dx": oneOf(s.swarm, 3, 100_000, -100_000), "seq": seq},
		fields{"type": "wheel", "dy": oneOf(s.swarm, -1, 100_000), "seq": seq},
		fields{"type": "point", "x": 1, "y": 0, "seq": seq},
		fields{"type": "gamepad", "left_trigger": 1, "seq": seq},
		fields{"type": "prompt", "text": "fog", "seq": seq},
		fields{"type": "displayed", "seq": s.evenly(1, 3), "rtp_timestamp": 1, "latency_ms": oneOf(s.swarm, 0, 60_000)},
	)))
}

var nonsense = []string{
	"not json", "[]", "null", "{}", `{"type":7}`, `{"type":"dance"}`, `{"type":"action"}`,
	`{"type":"action","event":"keydown"}`, `{"type":"action","action":{"event":"press","key":"w"}}`,
	`{"type":"event"}`, `{"type":"event","id":"storm","state":"maybe"}`, `{"type":"look","dx":1e300}`, `{"type":"look","dy":-100001}`,
	`{"type":"gamepad","left_x":9}`, `{"type":"gamepad","left_trigger":-0.5}`, `{"type":"gamepad","right_trigger":1.5}`,
	`{"type":"reset","inputs":{"x":[]}}`, `{"type":"reset","seed":-1}`, `{"type":"reset","seed":4294967296}`,
	`{"type":"displayed","seq":1,"latency_ms":-1}`, `{"type":"displayed","latency_ms":1}`, `{"type":"displayed","seq":1}`,
	`{"type":"wheel","dy":1e6}`, `{"type":"point","x":0.5}`, `{"type":"point","x":1.5,"y":0}`, `{"type":"point","x":0,"y":-0.1}`,
	`{"type":"set"}`, `{"type":"prompt"}`, `{"type":"prompt","text":7}`, `{"type":"heartbeat","keys":"w"}`,
}

func (s *story) badMessage() {
	action := scenario.Action{Do: scenario.Send, Text: oneOf(s.swarm, nonsense...)}
	switch s.evenly(0, 7) {
	case 0:
		action.Bytes = s.world.Server.MaxMessageBytes + s.evenly(0, 1)
	case 1:
		action.Text, action.Bytes = `{"type":"look","dx":1}`, s.world.Server.MaxMessageBytes+s.evenly(0, 1)
	case 2:
		action.Text = fmt.Sprintf(`{"type":"prompt","text":"%s"}`, s.longestText())
	}
	s.add(action)
}

// flood passes the limit on messages or on buffered events, with a release in the thick of it.
func (s *story) flood() {
	server := &s.world.Server
	count := server.MaxBufferedEvents + s.evenly(5, 60)
	if count > 1000 && s.usually() {
		count = s.evenly(10, 100)
	}
	every := oneOf(s.swarm, 200*time.Microsecond, 2*ms)
	length := time.Duration(count) * every
	s.add(scenario.Action{Do: scenario.Tap, Key: s.key(), Hold: new(length - every)})
	if s.on[analogInput] {
		s.add(scenario.Action{Do: scenario.Gamepad, Pad: scenario.Pad{LeftX: 1}})
	}
	s.add(scenario.Action{Do: scenario.KeyDown, Key: s.key(), Every: every, Times: count})
	if s.now += length.Round(ms); s.on[analogInput] {
		s.add(scenario.Action{Do: scenario.Gamepad})
	}
	if s.coin() { // a key that may be up already, or that only a heartbeat tells of
		s.add(oneOf(s.swarm, scenario.Action{Do: scenario.KeyUp, Key: s.key()}, raw(fields{"type": "heartbeat", "keys": []string{s.key()}})))
	}
}
