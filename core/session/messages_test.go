package session

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/input"
)

var badMessages = map[string]string{
	`not json`:                            "not a JSON object",
	`[]`:                                  "not a JSON object",
	`null`:                                "unknown message type",
	`{"type":"jump"}`:                     `unknown message type "jump"`,
	`{"type":"action"}`:                   "unknown action event",
	`{"type":"action","action":"w"}`:      `field "action" cannot be a string`,
	`{"type":"action","event":"keydown"}`: "needs a key",
	`{"type":"event"}`:                    "needs an event_id",
	`{"type":"event","id":"volcano"}`:     `unknown text event "volcano"`,
	`{"type":"event","id":"storm","state":"maybe"}`: `unknown event state "maybe"`,
	`{"type":"look","dx":1e9}`:                      "outside",
	`{"type":"gamepad","left_x":2}`:                 "sticks must be",
	`{"type":"displayed","seq":1}`:                  "latency_ms",
	`{"type":"reset","inputs":{"seed":1}}`:          `unknown start input "seed"`,
	strings.Repeat(" ", 64<<10) + `{}`:              "max_message_bytes is 65536",
}

func TestABadMessageGetsOneErrorAndPlayGoesOn(t *testing.T) {
	for text, want := range badMessages {
		b := newBench(t).play()
		b.say("%s", text)
		b.until(2 * time.Second)
		errors := b.sent("error")
		if len(errors) != 1 || !strings.Contains(errors[0]["message"].(string), want) || b.closedFor() != "" {
			t.Errorf("%.60q: got %v and reason %q, want one error with %q", text, errors, b.closedFor(), want)
		}
	}
}

func TestEventsAreAcknowledgedAndClearedUnderAnyID(t *testing.T) {
	b := newBench(t).play()
	b.say(`{"type":"event","event_id":"storm","state":" ON "}`)
	b.say(`{"type":"event","id":"whatever","state":"release"}`)
	b.say(`{"type":"event","state":"none"}`)
	got, _ := json.Marshal(b.sent("event_ack"))
	expect(t, "acks", string(got), `[{"active_event_id":"storm","event_id":"storm","state":"on","type":"event_ack"},`+
		`{"active_event_id":null,"event_id":"whatever","state":"release","type":"event_ack"},`+
		`{"active_event_id":null,"event_id":null,"state":"none","type":"event_ack"}]`)
}

func TestAFloodGetsOneErrorAndLosesNoRelease(t *testing.T) {
	b := newBench(t).play()
	b.key("keydown", "w")
	for range 3000 {
		b.say(`{"type":"heartbeat"}`)
	}
	b.key("keydown", "a")
	b.say(`{"type":"reset","event":"keyup","key":"w"}`)
	expect(t, "resets dressed as a release", len(b.noted(Reset)), 0)
	b.key("keyup", "ArrowUp")
	expect(t, "errors", len(b.sent("error")), 1)
	expect(t, "keys held", len(b.machine.input.Held()), 0)
	b.until(time.Second)
	b.key("keydown", "a")
	expect(t, "keys held a second later", len(b.machine.input.Held()), 1)
}

func TestAHeartbeatRestatesTheHeldKeys(t *testing.T) {
	b := newBench(t).play()
	b.key("keydown", "w")
	b.say(`{"type":"heartbeat"}`)
	expect(t, "with no list", strings.Join(b.machine.input.Held(), ""), "w")
	b.say(`{"type":"heartbeat","keys":["A","x"]}`)
	expect(t, "with a list", strings.Join(b.machine.input.Held(), ""), "a")
	b.say(`{"type":"heartbeat","keys":[]}`)
	expect(t, "with an empty list", len(b.machine.input.Held()), 0)
}

func FuzzMessage(f *testing.F) {
	for text := range badMessages {
		f.Add([]byte(text[:min(len(text), 100)]))
	}
	f.Add([]byte(`{"type":"action","action":{"event":"keydown","key":"w","seq":1}}`))
	f.Add([]byte(`{"type":"displayed","seq":1,"latency_ms":20}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		b := newBench(t).play()
		b.give(received{data})
		b.until(2 * time.Second)
		if len(b.sent("error")) > 1 || !slices.Contains([]string{"", "disconnected"}, b.closedFor()) {
			t.Fatalf("%q led to %v", data, b.messages)
		}
	})
}

func TestOnlyAPossibleDisplayOfWhatWasSentCountsAndOnlyOnce(t *testing.T) {
	b := newBench(t).play()
	b.until(2 * time.Second)
	b.say(`{"type":"action","event":"keydown","key":"w","seq":5}`)
	b.say(`{"type":"displayed","seq":5,"latency_ms":1100}`) // before its frame
	b.until(4 * time.Second)
	for _, report := range [][2]int{{6, 1100}, {5, 1}, {5, 60_000}, {5, 1200}, {5, 1300}} {
		b.say(`{"type":"displayed","seq":%d,"latency_ms":%d}`, report[0], report[1])
	}
	expect(t, "reports", len(b.noted(Displayed)), 1)
	expect(t, "latency", b.noted(Displayed)[0].Display.Latency, 1200*ms)
}

func TestControlsAndALivePromptReachTheStepAndThePage(t *testing.T) {
	b := newBench(t)
	b.info.Input.LivePrompt = true
	b.info.Input.Controls = []input.Control{{Name: "steps", Kind: input.IntegerControl, Default: int64(2), Min: 1, Max: 8}}
	b.play().until(time.Second)
	b.say(`{"type":"set","name":"steps","value":9}`)
	b.say(`{"type":"set","name":"steps","value":1e999}`)
	b.say(`{"type":"set","name":"steps","value":5}`)
	b.say(`{"type":"prompt","text":"snow"}`)
	b.until(3 * time.Second)
	expect(t, "errors that name it", strings.Count(fmt.Sprint(b.sent("error")), `"steps"`), 2)
	expect(t, "states", fmt.Sprint(b.sent("state")[2]), "map[controls:map[steps:5] event:<nil> prompt:snow type:state]")
	last := b.steps[len(b.steps)-1].Input
	expect(t, "the step", fmt.Sprint(last.Controls, last.Prompt), "map[steps:5]snow")
}
