package wire

import (
	"maps"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/core/timeline"
)

// Hello opens every connection.
type Hello struct {
	Protocol int `json:"protocol"`
	Rank     int `json:"rank"`
	Ranks    int `json:"ranks"`
}

// Failure is the body of "error".
type Failure struct {
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	Next      *Next  `json:"next"`
}

// Load is the body of "load".
type Load struct {
	// I420 lets the worker convert its frames itself.
	I420 bool `json:"i420"`
}

// Memory is the result of "memory".
type Memory struct {
	Bytes int64 `json:"bytes"`
}

// Start is the body of "start". The files' bytes are attached in the order of Inputs.
type Start struct {
	Rollout    int     `json:"rollout"`
	Session    int     `json:"session"`
	Generation int     `json:"generation"`
	Seed       uint64  `json:"seed"`
	Inputs     []Value `json:"inputs"`
}

// Value is a start input's value.
type Value struct {
	Name   string  `json:"name"`
	Text   string  `json:"text"`
	Number float64 `json:"number"`
	File   *File   `json:"file,omitempty"`
}

// File describes an attached upload.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
}

// NewStart returns the body and the attachment of "start".
func NewStart(rollout int, start model.Start) (Start, []byte) {
	body := Start{Rollout: rollout, Session: start.Session, Generation: start.Generation, Seed: start.Seed, Inputs: []Value{}}
	var files []byte
	for _, name := range slices.Sorted(maps.Keys(start.Inputs)) {
		given := start.Inputs[name]
		value := Value{Name: name, Text: given.Text, Number: given.Number}
		if file := given.File; file != nil {
			value.File = &File{file.Name, file.MediaType, len(file.Data)}
			files = append(files, file.Data...)
		}
		body.Inputs = append(body.Inputs, value)
	}
	return body, files
}

// Started is the result of "start".
type Started struct {
	Next        Next      `json:"next"`
	Tailoring   Tailoring `json:"tailoring"`
	AfterFrames bool      `json:"after_frames"`
	Flush       bool      `json:"flush"`
}

// Next is what a rollout asks of its next step. A nil clock falls back.
type Next struct {
	Complete           bool           `json:"complete"`
	Frames             int            `json:"frames"`
	InputFrames        *int           `json:"input_frames"`
	InputRate          *timeline.Rate `json:"input_fps"`
	SteadyOutputFrames *int           `json:"steady_output_frames"`
}

// Rollout is the body of "after_frames", "flush", "rewind" and "close_rollout".
type Rollout struct {
	Rollout int `json:"rollout"`
}

// Chunk is the result of "step" and "flush", and the body of "emit" and "stepped".
type Chunk struct {
	Frames *Frames        `json:"frames"`
	Fields map[string]any `json:"fields"`
	Stages []Stage        `json:"stages"`
	Next   *Next          `json:"next"`
	// Audio comes from the attachment.
	Audio []float32 `json:"-"`
	// Rollout and Error matter only in a batch.
	Rollout int      `json:"rollout"`
	Error   *Failure `json:"error"`
}

// Frames describes a tensor at the start of a leased buffer.
type Frames struct {
	Buffer  int           `json:"buffer"`
	DType   tensor.DType  `json:"dtype"`
	Shape   []int         `json:"shape"`
	Strides []int         `json:"strides"`
	Layout  tensor.Layout `json:"layout"`
	Range   tensor.Range  `json:"range"`
	// I420, if set, counts converted pictures that stand in for the tensor.
	I420 int `json:"i420"`
	// Pending means that they are complete only after "filled".
	Pending bool `json:"pending"`
}

// Stage is one of a step's own timings.
type Stage struct {
	Name string        `json:"name"`
	Took time.Duration `json:"took_ns"`
}

// Lease asks for a buffer.
type Lease struct {
	Size int `json:"size"`
}

// Buffer answers a Lease, and is the body of "filled". If New is set, its file descriptor comes with the message.
type Buffer struct {
	Buffer int  `json:"buffer"`
	Size   int  `json:"size"`
	New    bool `json:"new"`
	// AtOnce forbids pending frames in it.
	AtOnce bool `json:"at_once,omitempty"`
}

// Request is the body of "http". The request's own body is attached.
type Request struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Query   string            `json:"query"`
	Headers map[string]string `json:"headers"`
	Session int               `json:"session,omitempty"`
}

// Response is the result of "http". The response's own body is attached.
type Response struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
}
