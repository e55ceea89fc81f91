package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/protocol"
)

// An event is anything that the machine is told. A nil event is its timer.
type event any

// From the manager.
type (
	// lined has an estimate of the wait, or 0.
	lined struct {
		position int
		wait     time.Duration
	}
	placed struct {
		answers *answers
		info    *model.Info
		worker  int
		// err says why the start inputs cannot be read.
		err error
	}
	draining struct{}
	// stopped ends the session. A cause goes to the player as an error first.
	stopped struct {
		reason string
		cause  error
	}
)

// From the player's connection.
type (
	// attached means that a new connection presented a token. With inputs, it wants a new world.
	attached struct {
		inputs    map[string]model.Value
		seed      *uint64
		loadFiles func() error
	}
	opened   struct{}
	received struct{ data []byte }
	lost     struct{}
)

// From the worker. A start is answered by one started, and a step by any number
// of made, one stepped, perhaps a flush's made, and one readied.
type (
	started struct {
		spec  input.Spec
		shape model.Shape
		err   error
	}
	made    struct{ pictures []Picture }
	stepped struct {
		pictures     []Picture
		fields       protocol.Fields
		stages       []model.Stage
		took, waited time.Duration
		together     int
		err          error
	}
	// readied has no shape if the call failed before it could ask.
	readied struct {
		shape *model.Shape
		after time.Duration
		err   error
	}
	invited struct{ to host.Invitation }
)

type effectKind int

// What the machine asks its runner to do.
const (
	// sendMessage sends the note's Message, and then reports the note.
	sendMessage effectKind = iota
	// playFrame hands a frame to the sender, and then reports the note.
	playFrame
	dropPicture
	report
	// startRollout closes the previous rollout first.
	startRollout
	// withdrawStart spares the model a start that nobody wants any more, if it has not begun.
	withdrawStart
	stepModel
	remakeStep
	// hangUp closes the connection, and the session goes on without one.
	hangUp
	// endSession closes the rollout, frees the place and hangs up.
	endSession
)

type effect struct {
	kind    effectKind
	picture Picture
	start   model.Start
	step    *model.Step
	// deadline is when a step's first frame is needed.
	deadline time.Duration
	note     Note
}
