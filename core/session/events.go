package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// An event is anything that the machine is told. A nil event is its timer.
type event any

// From the manager.
type (
	lined    struct{ position int }
	placed   struct{}
	draining struct{}
	// stopped ends the session. A cause goes to the player as an error first.
	stopped struct {
		reason string
		cause  error
	}
)

// From the player's connection.
type (
	// attached means that a new connection presented the resume token.
	attached struct{}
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
		fields       fields
		stages       []model.Stage
		took, waited time.Duration
		err          error
	}
	// readied has no shape if the call failed before it could ask.
	readied struct {
		shape *model.Shape
		after time.Duration
		err   error
	}
)

type effectKind int

// What the machine asks its runner to do.
const (
	sendMessage effectKind = iota
	// playFrame hands a frame to the sender, and then reports the note.
	playFrame
	dropPicture
	report
	// startRollout closes the previous rollout first.
	startRollout
	stepModel
	// hangUp closes the connection, and the session goes on without one.
	hangUp
	// endSession closes the rollout, frees the place and hangs up.
	endSession
)

type effect struct {
	kind    effectKind
	message []byte
	picture Picture
	start   model.Start
	step    *model.Step
	note    Note
}

// The reasons in a "closed" message.
const (
	reasonCompleted    = "completed"
	reasonModelFailed  = "model_failed"
	reasonTimeout      = "timeout"
	reasonShutdown     = "shutdown"
	reasonDisconnected = "disconnected"
	reasonTimeLimit    = "time_limit"
	reasonIdle         = "idle"
	reasonReplaced     = "replaced"
)
