package check

import (
	"fmt"
	"hash"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// record is what one rollout was asked, and what it made.
type record struct {
	start model.Start
	// spec is what it takes, once it has been asked.
	spec  input.Spec
	calls []*call
	sum   hash.Hash
	// overlapped means that its worker held another rollout meanwhile, and batched that they stepped together.
	overlapped, batched bool
}

func (r *record) String() string {
	switch {
	case r.start.Session == 0:
		return "the warm-up"
	case r.start.Generation == 0:
		return fmt.Sprint("session ", r.start.Session)
	}
	return fmt.Sprintf("session %d after reset %d", r.start.Session, r.start.Generation)
}

type callKind string

const (
	stepCall   callKind = "step"
	afterCall  callKind = "the work after a step"
	rewindCall callKind = "a rewind"
	flushCall  callKind = "the flush"
	closeCall  callKind = "the close"
)

// call is one call into a rollout.
type call struct {
	kind   callKind
	at     time.Duration
	step   model.Step
	frames []frame
	failed bool
}

func (c *call) String() string {
	if c.kind == stepCall {
		return fmt.Sprint("step ", c.step.Index)
	}
	return string(c.kind)
}

// lasting returns the calls that no rewind has undone.
func (r *record) lasting() (calls []*call) {
	for _, c := range r.calls {
		if c.kind != rewindCall {
			calls = append(calls, c)
			continue
		}
		if c.failed {
			break // What it left behind is not known.
		}
		for undone := false; !undone && len(calls) > 0; {
			undone, calls = calls[len(calls)-1].kind == stepCall, calls[:len(calls)-1]
		}
	}
	return calls
}

func (r *record) rewound() bool {
	return slices.ContainsFunc(r.calls, func(c *call) bool { return c.kind == rewindCall })
}

func (r *record) frames() (frames []frame) {
	for _, c := range r.calls {
		frames = append(frames, c.frames...)
	}
	return frames
}
