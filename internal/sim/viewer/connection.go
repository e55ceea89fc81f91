package viewer

import (
	"cmp"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/stack"
	"github.com/worldtick/worldtick/internal/sim/trace"
)

const (
	heartbeatInterval = 2 * time.Second
	// connectLimit is how long the real page waits for WebRTC to open.
	connectLimit = 12 * time.Second
)

// connection is the page of one offer. It is a stack.Page.
type connection struct {
	*Client
	call                  stack.Call
	line                  stack.Line
	dialedAt              time.Duration
	session               int
	abandoned, watching   bool
	open, dismissed, over bool
	sent                  *audit.Outbox
	screen
	ear
}

// dial makes an offer. An abandoned one hangs up at the answer.
func (c *Client) dial(call stack.Call, abandoned bool) {
	if c.gone {
		return
	}
	call.WebSocket, call.Quirks, call.Seed = c.plan.Transport == scenario.WebSocket, c.plan.Quirks, c.plan.Seed
	call.Sound = c.Info.Audio.Rate > 0 && !call.Quirks.Has(scenario.NoAudio)
	conn := &connection{Client: c, call: call, dialedAt: c.Loop.Now(), abandoned: abandoned, watching: call.Watch != 0}
	call.Caller, call.Page = c.newCaller(), conn
	line, err := c.Stack.Dial(call)
	if err != nil {
		c.Audit.Broke(outcome.Crash, "%s could not make an offer: %v", c.name, err)
		return
	}
	conn.line = line
	if c.connections = append(c.connections, conn); !abandoned {
		c.current = conn
	}
}

// isStuck reports whether the real page would have given up. A server that ends a session
// in the middle of its handshake has no channel on which to say so.
func (c *connection) isStuck() bool {
	return c.Fidelity == scenario.Full && !c.open && c.session != 0 && c.Loop.Now() > c.dialedAt+connectLimit
}

func (c *Client) noteAnswer(answer stack.Answer) {
	if answer.Refusal != "" {
		c.count("refusals")
		c.remark("is refused: %s", answer.Refusal)
	}
}

// Answered implements stack.Page.
func (c *connection) Answered(answer stack.Answer) {
	c.noteAnswer(answer)
	if answer.Refusal != "" || c.abandoned {
		c.end(stack.Line.Vanish)
		if answer.Refusal == reply.UnknownResume { // the world is gone, so start another
			c.resumeToken = ""
			c.dial(stack.Call{Inputs: c.call.Inputs}, false)
		}
		return
	}
	if c.call.Resume != "" {
		c.count("resumes")
	}
	if c.session = answer.Session; c.watching {
		for _, player := range c.Clients {
			if player.lastSession == c.call.Watch {
				player.spectators = append(player.spectators, c)
			}
		}
	} else {
		c.lastSession, c.resumeToken, c.placeToken = answer.Session, answer.ResumeToken, answer.PlaceToken
		c.sent = c.Audit.NewOutbox(answer.Session)
	}
}

// Opened implements stack.Page.
func (c *connection) Opened() {
	if c.open {
		return
	}
	c.open = true
	c.count("connects")
	c.sheet.Set("connected", 1, c.Loop.Now())
	c.tell("is connected to session %d", c.session)
	if c.Audit.HasPlace(c.session) {
		c.admit()
	}
	if !c.watching {
		if !c.call.Quirks.Has(scenario.NoStep) {
			c.send(stepMessage)
		}
		c.Loop.After(heartbeatInterval, c.lane, c.heartbeat)
	}
}

func (c *connection) heartbeat() {
	if c.open {
		c.send(heartbeatMessage)
		c.Loop.After(heartbeatInterval, c.lane, c.heartbeat)
	}
}

func (c *connection) send(text []byte) {
	c.sent.Add(text)
	c.line.Send(text)
}

// Message implements stack.Page.
func (c *connection) Message(text []byte) {
	c.Opened() // pion may report the first message ahead of the opening
	message, err := read(text)
	if err != nil {
		c.Audit.Broke(audit.Protocol, "%s received %s, which is not a message", c.name, trace.Quote(string(text)))
		return
	}
	if c.dismissed {
		c.Audit.Broke(audit.OneClose, "%s received %s after \"closed\"", c.name, protocol.TypeOf(message))
	}
	switch m := message.(type) {
	case protocol.Error:
		c.count("errors")
		c.doubtPresses()
		c.tell("receives the error %s", trace.Quote(m.Message))
	case protocol.EventAck:
		c.count("event_acks")
		c.tell("receives event_ack %s %s", trace.Word(*cmp.Or(m.EventID, new(string))), trace.Word(m.State))
	case protocol.Waiting:
		c.sheet.Set("position", float64(m.Position), c.Loop.Now())
		c.record.InLine.Set(true, c.Loop.Now())
		c.tell("is told to wait at position %d", m.Position)
	case protocol.Closed:
		c.dismiss(m.Reason)
	case protocol.Reflects:
		c.awaitFrame(m.Seq, m.RTP)
	default:
		c.noteMessage(protocol.TypeOf(m))
	}
}

// noteMessage takes a message whose fields the viewer has no use for.
func (c *connection) noteMessage(kind string) {
	switch kind {
	case "chunk_done":
		c.count("chunks_done")
		if c.resting && !c.dismissed { // an event has begun a new rollout
			c.want(true)
		}
		c.resting = false
		c.Log.Detail(c.name, "receives chunk_done")
		return
	case "state", "time_limit":
		c.Log.Detail(c.name, "receives %s", kind)
		return
	case "admitted":
		c.count("admitted")
		c.record.InLine.Set(false, c.Loop.Now())
		c.admit()
	case "reset_ack":
		c.count("reset_acks")
		c.want(true)
		c.doubtPresses()
	case "generation_complete":
		c.rest()
		c.want(false)
	}
	c.tell("receives %s", trace.Word(kind))
}

// naturalEnds are the reasons for closing after which a player is owed no more video.
var naturalEnds = []string{protocol.ReasonCompleted, protocol.ReasonTimeLimit, protocol.ReasonIdle, protocol.ReasonDisconnected}

// dismiss leaves the connection for the server to hang up, since frames may be behind the message.
func (c *connection) dismiss(reason string) {
	c.dismissed = true
	c.count("closed")
	if reason == protocol.ReasonCompleted {
		c.count("completed")
	}
	if slices.Contains(naturalEnds, reason) {
		c.want(false)
	}
	c.tell("receives closed: %s", trace.Word(reason))
	c.rest()
	c.Loop.After(lingerAfterClosed, c.lane, c.Ended)
}

// lingerAfterClosed is how long a viewer waits for a hang-up that may have been lost.
const lingerAfterClosed = 500 * time.Millisecond

// Ended implements stack.Page.
func (c *connection) Ended() {
	if !c.over && !c.dismissed {
		c.remark("has lost its connection")
	}
	c.end(stack.Line.Close)
}

func (c *connection) end(hangUp func(stack.Line)) {
	if c.over {
		return
	}
	c.endWait()
	c.open, c.over = false, true
	hangUp(c.line)
	c.connections = slices.DeleteFunc(c.connections, func(other *connection) bool { return other == c })
	if c.current == c {
		c.current = nil
		c.record.InLine.Set(false, c.Loop.Now())
		c.sheet.Set("connected", 0, c.Loop.Now())
	}
}

// disconnect says goodbye and hangs up.
func (c *connection) disconnect() {
	if c.open && !c.watching {
		c.send(disconnectMessage)
	}
	c.end(stack.Line.Close)
}

// VideoArrived implements stack.Page.
func (c *connection) VideoArrived(bytes int) { c.bytes.add(c.Loop.Now(), bytes) }

// AskedForPackets implements stack.Page.
func (c *connection) AskedForPackets(packets, fresh int) {
	c.count("nacks")
	c.sheet.Add("packets_lost", fresh, c.Loop.Now())
	c.Log.Detail(c.name, "asks for %d packets", packets)
}

// AskedForKeyframe implements stack.Page.
func (c *connection) AskedForKeyframe() {
	c.count("plis")
	c.tell("asks for a keyframe")
}
