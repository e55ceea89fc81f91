package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
)

// Observer is told what sessions do: it is how traces, metrics, recordings and
// profiles are made. One session's notes come in order, and different sessions'
// come concurrently. It must not block, keep the pointer or call the Manager.
type Observer func(*Note)

// NoteKind says what happened, and so which fields of a Note are set.
type NoteKind string

// The kinds of note. A session's first is Waiting or Placed, and its last is Closed.
const (
	// Waiting has Position, from 1. It repeats as the line moves.
	Waiting NoteKind = "waiting"
	// Placed means that the session took a place. It has Info, Inputs, Policy and Worker.
	Placed NoteKind = "placed"
	// Connected means that a channel opened; after Detached, that the player resumed.
	Connected NoteKind = "connected"
	// Detached means that the player is gone and may resume.
	Detached NoteKind = "detached"
	// Received is a message from the player, good or bad, unless it was lost in a flood. It has Message.
	Received NoteKind = "received"
	// Ignored is a message that was lost in a flood. It has Message.
	Ignored NoteKind = "ignored"
	// Sent is a message that went to the transport. It has Message.
	Sent NoteKind = "sent"
	// Accepted has Event, which went into the buffer, and Held.
	Accepted NoteKind = "accepted"
	// Rejected has Text, the error that the player got.
	Rejected NoteKind = "rejected"
	// Starting means that the model is about to be asked for a generation's rollout. It has Seed.
	Starting NoteKind = "starting"
	// Started means that a generation's rollout is ready. It has Shape, Inputs, Seed, Events and QueueCapacity.
	Started NoteKind = "started"
	// Skipped has Took, the input time that the clock jumped over.
	Skipped NoteKind = "skipped"
	// Stepping means that a step was handed its input. It has Step, Sample,
	// Arrivals, Lag, Early, and Frames as asked for. A remake has the earlier
	// making's arrivals too, and in Index the first frame that it means to replace.
	Stepping NoteKind = "stepping"
	// Stepped has Step, Sample, Frames as made, Took, Waited, Together, Stages, Fields and
	// QueueDepth. A remake has in Index the first frame that it replaced, or Frames if none.
	Stepped NoteKind = "stepped"
	// Replaced means that remade frames took the places of queued ones. It has
	// Step, Index of the first, and their count in Frames.
	Replaced NoteKind = "replaced"
	// Finished follows Stepped. It has Step, and in Took the work after the frames.
	Finished NoteKind = "finished"
	// StepFailed has Step, Took, Waited and Text.
	StepFailed NoteKind = "step_failed"
	// Played means that a frame went to the sender. It has Step, Index, Number,
	// RTP, Due, Delivered, Reflects, QueueDepth and QueueCapacity.
	Played NoteKind = "played"
	// Displayed is the player's report of seeing an input's frame. It has Display.
	Displayed NoteKind = "displayed"
	// Reset means that a new generation began. It has Inputs, and in Frames the older ones dropped.
	Reset NoteKind = "reset"
	// Completed means that a rollout ran out and its frames have played.
	Completed NoteKind = "completed"
	// Closed has the reason in Text, and HadPlace. Its keys are all released.
	Closed NoteKind = "closed"
)

// Note is one thing that a session did.
type Note struct {
	Kind NoteKind
	// Session counts admissions from 1, and Label is from the Request.
	Session int
	Label   string
	// Origin is when the session was admitted. At, Due and all input times count from it.
	Origin     time.Time
	At         time.Duration
	Generation int

	Position int
	// Worker is an index into Options.Models.
	Worker   int
	Policy   input.Policy
	Seed     uint64
	HadPlace bool
	Info     *model.Info
	Inputs   map[string]model.Value
	Shape    model.Shape
	// Events are the text events that the rollout takes.
	Events  []input.TextEvent
	Message []byte
	Text    string
	Event   input.Event
	// Held are the supported keys that the session takes to be down, sorted.
	Held []string

	// Step counts the generation's attempts from 0.
	Step int
	// Remade is 0 for a step's first making, and counts those after a rewind. Every note with Step has it.
	Remade int
	Sample *input.Sample
	// Arrivals are Sample.Events with their times of arrival, which Eager changes.
	Arrivals []input.Event
	Frames   int
	// Lag is how long after its window's end a step began.
	Lag time.Duration
	// Early is how far its window was moved back, to join a batch or to leave the
	// worker free for another session. It may then overlap the previous one.
	Early time.Duration
	// Together counts the steps that were made in the same call, this one included.
	Together int
	// Took is the time inside the model, and Waited the time in line for the worker.
	Took, Waited time.Duration
	Stages       []model.Stage
	Fields       map[string]any

	// Index is the frame's place among its step's frames.
	Index  int
	Number int64
	RTP    uint32
	// Due is the frame's playout time. At is later if the timer was.
	Due       time.Duration
	Delivered bool
	// Reflects are the step's Arrivals that this frame is the first to show.
	Reflects                  []input.Event
	QueueDepth, QueueCapacity int

	Display Display
}

// Display is a player's measurement, on its own clock, of one input.
type Display struct {
	// Seq is the input's, and RTP that of the frame that showed it.
	Seq uint32
	RTP uint32
	// Latency runs from the input to the display of the frame.
	Latency time.Duration
	// Decode runs from the frame's arrival to its display, or is 0 if unknown.
	Decode time.Duration
}
