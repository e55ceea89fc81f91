package timelineview

import "time"

// Never stands for the time of something that did not happen.
const Never time.Duration = -1

// None stands for an index that points at nothing.
const None = -1

// Run is what the page shows. Times count from the run's start, and lists are in order of time.
type Run struct {
	Title    string
	Duration time.Duration
	Clients  []Client
	// Failures are drawn across every lane.
	Failures []Mark
}

// Client is one player with the sessions that served it.
type Client struct {
	Name   string
	Inputs []Input
	Steps  []Step
	// Skips are the input time that the clock jumped over.
	Skips   []Span
	Queue   []Level
	Frames  []Frame
	Packets []Packet
	// Marks are other things worth seeing, such as "connected" or "closed: timeout".
	Marks []Mark
}

// Span is a stretch of time.
type Span struct{ Start, End time.Duration }

// Mark is a remark about an instant.
type Mark struct {
	At   time.Duration
	Text string
}

// Input is one thing that a player did, and what became of it.
type Input struct {
	// Label reads like "keydown w". One that starts with "keydown" counts as a key press.
	Label string
	// Accepted is when the session buffered it, or Never.
	Sent, Accepted time.Duration
	// Step is the index in Client.Steps of the step that consumed it, or None.
	Step int
	// Frame is the index in Client.Frames of the first frame that reflects it, or None.
	Frame int
}

// Step is one attempt to make a chunk.
type Step struct {
	// Number is the rollout's own count.
	Number int
	// Window is the input that it sampled, and Work its time inside the model.
	Window, Work Span
	Frames       int
	Error        string
}

// Level is the playout queue's depth from an instant on.
type Level struct {
	At              time.Duration
	Depth, Capacity int
}

// Frame is one picture that the server played.
type Frame struct {
	Number int64
	// Step is its step's index in Client.Steps, or None.
	Step int
	// Shown is when the viewer saw it, or Never.
	Played, Shown time.Duration
	Wrong         bool
}

// Packet is one datagram, or one message of the link in memory.
type Packet struct {
	// Arrived is Never for one that was lost.
	Sent, Arrived time.Duration
	// Class reads like "rtp" or "sctp".
	Class    string
	Bytes    int
	ToServer bool
}
