package scenario

import (
	"bytes"
	"time"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Verb is what a client does.
type Verb string

// The verbs.
const (
	// Connect offers once, with Inputs. When open it sends "step", then heartbeats.
	Connect Verb = "connect"
	// Reload drops the connection with no goodbye and offers again, with its
	// resume token if it has one.
	Reload Verb = "reload"
	// Rejoin is Reload with the place token instead. It keeps a spot in line, or with Inputs starts a new world in the same place.
	Rejoin Verb = "rejoin"
	// Abandon offers and never connects.
	Abandon Verb = "abandon"
	// Watch joins, as a spectator, the session of the client named by Of, or
	// the oldest session if Of is empty.
	Watch Verb = "watch"
	// Disconnect says so, then closes.
	Disconnect Verb = "disconnect"
	// Vanish goes silent for good.
	Vanish Verb = "vanish"

	KeyDown Verb = "keydown"
	KeyUp   Verb = "keyup"
	// Tap holds Key for Hold. Timeline turns it into KeyDown and KeyUp.
	Tap Verb = "tap"
	// Event sends the text event ID, with State if that is set.
	Event Verb = "event"
	// Look moves the mouse by DX and DY.
	Look Verb = "look"
	// Gamepad sends the whole state in Pad.
	Gamepad Verb = "gamepad"
	// Wheel turns the mouse wheel by DY.
	Wheel Verb = "wheel"
	// Point moves the pointer to X and Y, from 0 to 1 across the picture.
	Point Verb = "point"
	// Set gives the control Name a Value, read as the kind that the model declares.
	Set Verb = "set"
	// Prompt sends Text as the live prompt. An empty one returns to the base prompt.
	Prompt Verb = "prompt"
	// Reset asks for a new generation, with Seed if that is set.
	Reset Verb = "reset"

	// Send sends Payload as a raw message on the data channel.
	Send Verb = "send"
	// Offer posts Payload to the offer route.
	Offer Verb = "offer"
	// WHEP posts Payload as a spectator's offer, and deletes the spectator if it is answered.
	WHEP Verb = "whep"
	// Hello opens a WebSocket, sends Payload, Uploads and a heartbeat, and hangs up at the reply.
	Hello Verb = "hello"
	// TCP connects to the shared port, sends Payload, and waits for a reply or a hang-up.
	TCP Verb = "tcp"
	// Roam has the client's NAT give it another port or address.
	Roam Verb = "roam"
	// PLI asks for a keyframe.
	PLI Verb = "pli"
	// ChangeLink applies the LinkChange.
	ChangeLink Verb = "link"
	// StepTook is how a recording notes the model's next step: Took, and Error
	// if it failed. Parse moves these lines into the model's options.
	StepTook Verb = "step_took"
	// StepInput is how a recording notes what the model was given. Parse moves
	// these lines into the client's Recorded.
	StepInput Verb = "step_input"
)

// verbRule names the keys that a verb takes besides at, do, every and times.
type verbRule struct {
	verb Verb
	keys []string
	// needsOne is set when at least one of the keys must be given.
	needsOne bool
}

var verbRules = []verbRule{
	{Connect, []string{"inputs"}, false},
	{Reload, []string{"inputs"}, false},
	{Rejoin, []string{"inputs"}, false},
	{Abandon, nil, false},
	{Watch, []string{"of"}, false},
	{Disconnect, nil, false},
	{Vanish, nil, false},
	{KeyDown, []string{"key"}, true},
	{KeyUp, []string{"key"}, true},
	{Tap, []string{"key", "hold"}, true},
	{Event, []string{"id", "state"}, true},
	{Look, []string{"dx", "dy"}, false},
	{Gamepad, strictyaml.Keys(Pad{}), false},
	{Wheel, []string{"dy"}, false},
	{Point, []string{"x", "y"}, false},
	{Set, []string{"name", "value"}, true},
	{Prompt, []string{"text"}, false},
	{Reset, []string{"seed"}, false},
	{Send, []string{"text", "bytes"}, false},
	{Offer, []string{"body", "bytes"}, false},
	{WHEP, []string{"body", "bytes"}, false},
	{Hello, []string{"text", "bytes", "uploads", "body"}, false},
	{TCP, []string{"text"}, false},
	{Roam, nil, false},
	{PLI, nil, false},
	{ChangeLink, linkChangeKeys(), true},
	{StepTook, []string{"took", "error"}, false},
	{StepInput, []string{"input", "step", "outcome"}, true},
}

// Choices lists the verbs.
func (Verb) Choices() []string {
	names := make([]string, len(verbRules))
	for i, rule := range verbRules {
		names[i] = string(rule.verb)
	}
	return names
}

// UnmarshalText reads a verb in any letter case.
func (v *Verb) UnmarshalText(text []byte) error {
	name, err := strictyaml.Choose("verb", string(text), v.Choices())
	*v = Verb(name)
	return err
}

// DefaultHold is the length of a tap with no Hold.
const DefaultHold = 100 * time.Millisecond

// Action is a line of a client's script.
type Action struct {
	At time.Duration `yaml:"at,required"`
	Do Verb          `yaml:"do,required"`

	Inputs map[string]string `yaml:"inputs"`
	Of     string            `yaml:"of"`
	Key    string            `yaml:"key"`
	Hold   *time.Duration    `yaml:"hold"`
	ID     string            `yaml:"id"`
	State  string            `yaml:"state"`
	DX     float64           `yaml:"dx"`
	DY     float64           `yaml:"dy"`
	X      float64           `yaml:"x"`
	Y      float64           `yaml:"y"`
	Name   string            `yaml:"name"`
	Value  string            `yaml:"value"`
	Seed   *uint64           `yaml:"seed"`
	Pad    Pad               `yaml:",inline"`
	Text   string            `yaml:"text"`
	Body   string            `yaml:"body"`
	// Uploads are the sizes of binary messages. They hold zeros, and end with Body.
	Uploads []int `yaml:"uploads"`
	// Bytes pads Text or Body with spaces to that length.
	Bytes      int `yaml:"bytes"`
	LinkChange `yaml:",inline"`
	Took       time.Duration `yaml:"took"`
	Error      string        `yaml:"error"`
	Recorded   Recorded      `yaml:",inline"`

	// Every repeats the line until the end, or until it has run Times in all.
	Every time.Duration `yaml:"every"`
	Times int           `yaml:"times"`
}

// Pad converts to and from input.Gamepad.
type Pad struct {
	LeftX        float64 `yaml:"left_x"`
	LeftY        float64 `yaml:"left_y"`
	RightX       float64 `yaml:"right_x"`
	RightY       float64 `yaml:"right_y"`
	LeftTrigger  float64 `yaml:"left_trigger"`
	RightTrigger float64 `yaml:"right_trigger"`
	Stop         bool    `yaml:"stop"`
}

// Payload returns the bytes that Send, Offer, WHEP, Hello or TCP sends.
func (a *Action) Payload() []byte {
	payload := []byte(a.Text)
	if a.Do != Hello {
		payload = append(payload, a.Body...)
	}
	return append(payload, bytes.Repeat([]byte{' '}, max(a.Bytes-len(payload), 0))...)
}

// Uploaded returns the binary messages that Hello sends.
func (a *Action) Uploaded() (messages [][]byte) {
	total := 0
	for _, size := range a.Uploads {
		total += size
	}
	data := append(make([]byte, total), a.Body...)[len(a.Body):]
	for _, size := range a.Uploads {
		messages, data = append(messages, data[:size]), data[size:]
	}
	return messages
}

// String returns the line as it is written in a file.
func (a Action) String() string { return strictyaml.EncodeLine(a) }
