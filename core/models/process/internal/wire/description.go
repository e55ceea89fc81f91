package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/config/poses"
)

// Description is the result of "describe".
type Description struct {
	Name         string        `json:"name"`
	Description  string        `json:"description"`
	Width        int           `json:"width"`
	Height       int           `json:"height"`
	Rate         timeline.Rate `json:"fps"`
	Frames       int           `json:"frames"`
	Keys         []input.Key   `json:"keys"`
	Needs        []input.Need  `json:"needs"`
	MaxRollouts  int           `json:"max_rollouts"`
	WarmupChunks int           `json:"warmup_chunks"`
	StartInputs  []startInput  `json:"start_inputs"`
	AutoStart    bool          `json:"auto_start"`
	StayOpen     bool          `json:"stay_open"`
	Opposed      [][]string    `json:"opposed"`
	Mouse        bool          `json:"mouse"`
	Pointer      bool          `json:"pointer"`
	Gamepad      bool          `json:"gamepad"`
	LivePrompt   bool          `json:"live_prompt"`
	Controls     []control     `json:"controls"`
	Audio        model.Audio   `json:"audio"`
	// InputPolicy is plain text, so that Info.Validate is the one to refuse it.
	InputPolicy string            `json:"input_policy"`
	Rewinds     bool              `json:"rewinds"`
	Batches     bool              `json:"batches"`
	MaxBatch    int               `json:"max_batch"`
	Unchecked   map[string]string `json:"unchecked"`
	// Assets is a folder's path, or empty.
	Assets string `json:"assets"`
	Routes bool   `json:"routes"`
	Tailoring
}

// Tailoring is the part of a description that a rollout may replace. Nil keeps what was declared.
type Tailoring struct {
	Prompt *string           `json:"prompt"`
	Events []input.TextEvent `json:"events"`
	Camera *camera           `json:"camera"`
}

// control keeps every digit of a whole default, which a float64 would round.
type control struct{ input.Control }

func (c *control) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&c.Control); err != nil {
		return err
	}
	// Spec.Validate reports a default that does not parse.
	if value, err := c.Parse(c.Default); err == nil {
		c.Default = value
	}
	return nil
}

type startInput struct {
	Name     string          `json:"name"`
	Label    string          `json:"label"`
	Kind     model.InputKind `json:"kind"`
	Required bool            `json:"required"`
	Text     string          `json:"text"`
	Number   float64         `json:"number"`
	Min      float64         `json:"min"`
	Max      float64         `json:"max"`
	Choices  []string        `json:"choices"`
	Accept   string          `json:"accept"`
	File     *defaultFile    `json:"file"`
}

type defaultFile struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type camera struct {
	MoveSpeed       float64     `json:"move_speed"`
	TurnSpeed       float64     `json:"turn_speed"`
	LookSpeed       float64     `json:"look_speed"`
	Axes            input.Axes  `json:"axes"`
	Start           input.Pose  `json:"start"`
	Intrinsics      lens        `json:"intrinsics"`
	WorldScale      float64     `json:"world_scale"`
	Trace           [][]float64 `json:"trace"`
	TraceFile       string      `json:"trace_file"`
	TraceIntrinsics [][]float64 `json:"trace_intrinsics"`
	// checked is what ReadTrace made of those three.
	checked poses.Trace
}

// lens is fx, fy, cx and cy.
type lens [4]float64

func (l lens) intrinsics() input.Intrinsics {
	return input.Intrinsics{FX: l[0], FY: l[1], CX: l[2], CY: l[3]}
}

// Info returns what was declared, apart from the assets and routes.
func (d *Description) Info() model.Info {
	info := model.Info{
		Name: d.Name, Description: d.Description, Width: d.Width, Height: d.Height, Rate: d.Rate, Frames: d.Frames,
		Input: d.Apply(input.Spec{
			Keys: d.Keys, Needs: d.Needs, Opposed: d.Opposed,
			Mouse: d.Mouse, Pointer: d.Pointer, Gamepad: d.Gamepad, LivePrompt: d.LivePrompt,
		}, d.Width, d.Height),
		MaxRollouts: d.MaxRollouts, WarmupChunks: d.WarmupChunks, AutoStart: d.AutoStart, StayOpen: d.StayOpen,
		Audio: d.Audio, InputPolicy: input.Policy(d.InputPolicy), Rewinds: d.Rewinds, MaxBatch: 1, Unchecked: d.Unchecked,
	}
	if d.Batches {
		info.MaxBatch = d.MaxBatch
	}
	for _, c := range d.Controls {
		info.Input.Controls = append(info.Input.Controls, c.Control)
	}
	for _, field := range d.StartInputs {
		info.StartInputs = append(info.StartInputs, model.StartInput{
			Name: field.Name, Label: field.Label, Kind: field.Kind, Required: field.Required,
			Default: model.Value{Text: field.Text, Number: field.Number, File: (*model.File)(field.File)},
			Min:     field.Min, Max: field.Max, Choices: field.Choices, Accept: field.Accept,
		})
	}
	return info
}

// ReadTrace reads and checks the camera's trace, if there is one. Call it before Apply.
func (t *Tailoring) ReadTrace() (err error) {
	c := t.Camera
	if c == nil {
		return nil
	}
	if c.TraceFile == "" {
		c.checked, err = poses.New(c.Trace, c.TraceIntrinsics)
	} else if c.checked, err = poses.Read(c.TraceFile); err == nil {
		c.checked, err = c.checked.WithIntrinsics(c.TraceIntrinsics)
	}
	if err != nil {
		return fmt.Errorf("the camera's trace: %w", err)
	}
	return nil
}

// Apply returns spec with the parts that t gives, for a model of that size.
func (t *Tailoring) Apply(spec input.Spec, width, height int) input.Spec {
	if t.Prompt != nil {
		spec.BasePrompt = *t.Prompt
	}
	if t.Events != nil {
		spec.Events = t.Events
	}
	if c := t.Camera; c != nil {
		spec.Camera = input.CameraSpec{
			MoveSpeed: c.MoveSpeed, TurnSpeed: c.TurnSpeed, LookSpeed: c.LookSpeed, Axes: c.Axes, Start: c.Start,
			Intrinsics: c.Intrinsics.intrinsics(), WorldScale: c.WorldScale,
		}
		c.checked.ApplyTo(&spec.Camera, width, height)
	}
	return spec
}
