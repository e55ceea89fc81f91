package timelineview

import "time"

// Never stands for the time of something that did not happen.
const Never time.Duration = -1

// None stands for an index that points at nothing.
const None = -1

// Run is what the page shows. Times count from the run's start, and lists are in order of time.
type Run struct {
	Title               string
	Duration, FrameTime time.Duration
	Clients             []Client
	// Failures are drawn across every lane.
	Failures []Failure
}

// Failure is something that did not hold, and whose evidence the page can show.
type Failure struct {
	Mark
	// Client is an index in Run.Clients, or None. Metric is an expectation's.
	Client int
	Metric string
}

// Client is one player with the sessions that served it.
type Client struct {
	Name string
	// Figures are its main metrics, each a name and a value.
	Figures [][2]string
	Outages []Outage
	Inputs  []Input
	Steps   []Step
	// Skips are the input time that the clock jumped over.
	Skips   []Span
	Queue   []Level
	Frames  []Frame
	Packets []Packet
	// Marks are what its sessions did, such as "connected" or "closed: timeout".
	// Remarks are what it did or met itself, such as "reload" or "link loss: 100%".
	Marks, Remarks []Mark
}

// Outage is a time in which the client wanted video and had none.
type Outage struct {
	Span
	// Freeze is the wait for a frame with which it began, if any.
	Freeze Span
	InLine bool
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
	// Label reads like "keydown w".
	Label string
	// Press marks a key press, whose Shown is the client's own measurement, or Never.
	// Unseen is one that should have shown by the end, and Unsent one that found no connection.
	Press, Unseen, Unsent bool
	Shown                 time.Duration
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
	// Remade marks one that followed a rewind. Together counts the steps in its batch.
	Remade   bool
	Together int
	// Waited is its time in line for the model.
	Waited time.Duration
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
	Number  int64
	Session int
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
	Class string
	// Dropped is "lost" or "overflow" for one that did not arrive.
	Dropped  string
	Bytes    int
	ToServer bool
}
