package input

import "slices"

// Spec is what a model declares about its inputs.
type Spec struct {
	// Keys are the keys that the model takes. Others are ignored.
	Keys []Key
	// Needs are the canonical values that the model needs besides its keys.
	Needs      []Need
	BasePrompt string
	Events     []TextEvent
	Camera     CameraSpec
	// Converters make the model's own converters, which join the built-in ones.
	Converters []func() Converter
	// Opposed are groups of keys, of which only the latest pressed counts. Nil
	// means the defaults that OpposedKeys gives, and an empty list none.
	Opposed [][]string
	// Mouse asks for motion and the wheel, Pointer for a position on the picture,
	// and Gamepad for sticks and triggers. Their buttons are declared as Keys.
	Mouse, Pointer, Gamepad bool
	// LivePrompt lets the player write a new prompt at any time.
	LivePrompt bool
	Controls   []Control
}

// Tailored returns the spec that a rollout gets when it asks for wanted. It may
// have its own prompts, needs and camera, but not its own keys or controls.
func (s *Spec) Tailored(wanted Spec) Spec {
	spec := *s
	spec.Needs, spec.Camera, spec.Converters = wanted.Needs, wanted.Camera, wanted.Converters
	spec.BasePrompt, spec.Events = wanted.BasePrompt, wanted.Events
	return spec
}

func (s *Spec) needs(need Need) bool { return slices.Contains(s.Needs, need) }

// textEvent returns the catalogue's entry, or a zero one.
func (s *Spec) textEvent(id string) TextEvent {
	for _, event := range s.Events {
		if event.ID == id {
			return event
		}
	}
	return TextEvent{}
}

// Key is a key's lower-case name and what it does. A key is named for its place
// on a US keyboard, such as "w", "1", "space", "control" or "arrowleft". Buttons
// are keys too: "mouse_left", "mouse_right", "mouse_middle", and "pad_a" and so on.
type Key struct {
	Name  string `json:"name"`
	Label string `json:"label"`
}

// DefaultKeys returns the ten keys that move the camera.
func DefaultKeys() []Key {
	return []Key{
		{"w", "Forward"}, {"s", "Back"}, {"a", "Turn left"}, {"d", "Turn right"},
		{"q", "Slide left"}, {"e", "Slide right"}, {"i", "Look up"}, {"k", "Look down"},
		{"j", "Turn left"}, {"l", "Turn right"},
	}
}

// TextEvent is an entry in a model's catalogue of prompts.
type TextEvent struct {
	// ID has 1 to 64 characters from letters, digits and "_.:-".
	ID    string `json:"id"`
	Label string `json:"label"`
	// Prompt has up to 10,000 characters.
	Prompt string `json:"prompt"`
}

// Need names a kind of canonical value.
type Need string

// The kinds of canonical value.
const (
	// Camera fills Sample.Poses and Sample.Intrinsics.
	Camera Need = "camera"
	// Driving fills Sample.Drive.
	Driving Need = "driving"
	// Looking is turns of the head. A camera follows them if a source has any.
	Looking Need = "looking"
)

// Axes names the directions of a camera's x, y and z axes.
type Axes string

// The conventions for axes.
const (
	RightDownForward Axes = "RDF"
	ForwardLeftUp    Axes = "FLU"
)

// CameraSpec tunes the camera. A zero field takes its default.
type CameraSpec struct {
	// MoveSpeed is in units a second (0.8), TurnSpeed in degrees a second (32).
	MoveSpeed, TurnSpeed float64
	// LookSpeed is in degrees for each pixel of mouse movement (0.1).
	LookSpeed float64
	// Axes defaults to RightDownForward.
	Axes Axes
	// Start defaults to the identity.
	Start Pose
	// Intrinsics default to 502.91, 503.11, 415.78 and 239.78 at 832x480,
	// scaled to the model's size.
	Intrinsics Intrinsics
	// WorldScale divides the translation of each pose that a step receives (1).
	WorldScale float64
	// Trace, if set, gives one pose for each input frame in place of live input.
	// Running past its end is an error.
	Trace []Pose
	// TraceIntrinsics, if set, has one entry for each pose of Trace.
	TraceIntrinsics []Intrinsics
}
