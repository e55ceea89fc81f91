package quality

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/stack"
)

const (
	// handshakeTrips bounds the round trips from an answer to an open channel.
	handshakeTrips = 8
	// messageSlack allows for the timers of SCTP, and hangUpTime for a sender to finish before it closes.
	messageSlack, hangUpTime = 250 * time.Millisecond, 3 * time.Second
	// More than floodBytes of messages in a second may have to wait for the channel's window to grow.
	floodBytes = 3000
)

// viewer is one connection. The Monitor's lock guards it.
type viewer struct {
	*Monitor
	name             string
	client           int
	link             *link.Link
	watching, socket bool
	// unsure is set if the messages that it expects may be those of an earlier connection.
	unsure bool
	// A quirky client is unlike a browser, and is held only to what a clean link must deliver.
	// One that is reportsOnly has the one quirk of sending no transport-wide feedback.
	quirky, reportsOnly, lossless, hears bool
	// The model's picture, and the bits a second that its sound may take.
	pixels     int
	fps, sound float64

	// session and feed are set by the answer.
	session                                              int
	feed                                                 *feed
	dialedAt, answeredAt, connectedAt, openedAt, endedAt time.Duration
	// dismissed is set by "closed", and saidGoodbye by a hang-up that the server can notice.
	dismissed, saidGoodbye, askedToLeave bool
	// down and up are the messages on their way.
	down, up  []message
	traffic   int
	floodedAt time.Duration
	screen
	ear
	estimate
	outage
}

type message struct {
	at   time.Duration
	text string
}

func newViewer(m *Monitor, call *stack.Call) *viewer {
	info := m.audit.Info()
	v := &viewer{
		Monitor: m, name: call.Name, client: call.Client, link: call.Link, watching: call.Watch != 0, socket: call.WebSocket, dialedAt: m.loop.Now(),
		pixels: info.Width * info.Height, fps: info.Rate.Float(), quirky: len(call.Quirks) > 0, hears: call.Sound && info.Audio.Rate > 0,
		reportsOnly: slices.Equal(call.Quirks, scenario.Quirks{scenario.NoFeedback}), estimate: newEstimate(),
		lossless: call.WebSocket && call.Quirks.Has(scenario.Lossless),
	}
	if info.Audio.Rate > 0 {
		v.sound = soundBitrate
	}
	return v
}

// dial counts the connection. A spectator gives the session that it asks for.
func (v *viewer) dial(watched int) {
	v.dials[v.client]++
	v.totals.connections++
	v.totals.quirky = v.totals.quirky || v.quirky
	if v.watching {
		f := v.Monitor.feed(watched)
		f.wantedAt = forever // Its requests are rationed, and may be answered long after.
		f.spectators++
		v.spectatorsDialed++
	}
}

func (v *viewer) broke(floor, format string, args ...any) {
	v.audit.Broke(floor, "%s, on a %v link, %s", v.name, v.path().grade, fmt.Sprintf(format, args...))
}

func (v *viewer) answered(answer stack.Answer) {
	if answer.Refusal != "" {
		return
	}
	v.feed, v.answeredAt, v.viewers = v.Monitor.feed(answer.Session), v.loop.Now(), append(v.viewers, v)
	switch v.session = answer.Session; {
	case v.watching:
	case v.socket:
		v.takeOver()
	default:
		v.feed.offered = v
	}
}

// takeOver takes the place of the stand-in that has followed a WebSocket so far.
func (v *viewer) takeOver() {
	f := v.feed
	early := slices.DeleteFunc(f.early, func(other *viewer) bool { return other.connectedAt < v.dialedAt })
	if f.early = nil; len(early) == 0 { // The answer was quicker, or the session closed first.
		f.offered = v
		return
	}
	own := early[len(early)-1]
	v.down, v.screen, v.unsure = own.down, own.screen, len(early) > 1
	if f.player == own {
		f.player = v
	}
}

func (v *viewer) opened() {
	if v.openedAt == 0 {
		v.openedAt = v.loop.Now()
	}
}

func (v *viewer) carry(bytes int) {
	if v.traffic += bytes; v.traffic > floodBytes {
		v.floodedAt = v.loop.Now()
	}
}

func (v *viewer) receive(text string) {
	v.opened()
	v.carry(len(text))
	if len(v.down) > 0 && v.down[0].text == text {
		v.down = v.down[1:]
	} else if v.down = nil; !v.watching && !v.unsure {
		v.broke(Messages, "received %.100q, which is not the next message that its session sent", text)
	}
	reason, dismissed := strings.CutPrefix(text, `{"type":"closed","reason":`)
	v.dismissed = v.dismissed || dismissed
	if p := v.path(); dismissed && p.cleanSince(0) && !v.watching && !v.askedToLeave && (reason == `"timeout"}` || reason == `"disconnected"}`) {
		v.broke(Connection, "was sent %s", text)
	}
}

func (v *viewer) send(text []byte) {
	v.carry(len(text))
	v.askedToLeave = v.askedToLeave || strings.Contains(strings.ToLower(string(text)), "disconnect")
	if len(text) > 0 {
		v.up = append(v.up, message{at: v.loop.Now()})
	}
}

// ended takes a hang-up by the server, which must first deliver all that it has sent.
func (v *viewer) ended() {
	switch p := v.path(); {
	case v.feed == nil || v.endedAt > 0 || v.openedAt == 0 || !p.cleanSince(0):
	case v.watching && v.feed.closedAt == 0 || !v.watching && !v.dismissed:
		v.broke(Connection, "lost its connection with no reason given")
	case len(v.due) > 0 && v.shown > 0 && v.feed.closedAt > 0 && v.expectedShare() == 1 && !v.watching:
		v.broke(Frames, "was hung up on before its last %d frames", len(v.due))
	}
	v.hangUp(false)
}

func (v *viewer) hangUp(noticeably bool) {
	if v.endedAt == 0 {
		v.endedAt, v.saidGoodbye = v.loop.Now(), noticeably && v.openedAt > 0
		v.hungUpAt[v.client] = v.endedAt
		v.leaveAudience()
	}
}

func (v *viewer) sweep() {
	now, p := v.loop.Now(), v.path()
	v.traffic = 0
	if v.endedAt > 0 {
		if v.saidGoodbye && v.feed.player == v && p.cleanSince(0) && now > v.endedAt+p.up+hangUpTime {
			v.broke(Connection, "hung up %v ago, and its session has not noticed", now-v.endedAt)
		}
		return
	}
	overdue := func(messages []message, trip time.Duration) bool {
		// A retransmission timer that backed off during an outage may outlast any recovery.
		return len(messages) > 0 && p.cleanSince(0) && now > messages[0].at+trip+p.down+p.up+messageSlack
	}
	switch over := v.feed.closedAt > 0; {
	case v.openedAt == 0 && !over && p.cleanSince(0) && now > v.answeredAt+handshakeTrips*(p.down+p.up)+time.Second:
		v.broke(Connection, "has not connected %v after its answer", now-v.answeredAt)
	case over && !v.socket && v.feed.closedAt < v.openedAt+p.up:
		// The server's side of the handshake never ended, so it has no channel on which to hang up.
	case v.openedAt > 0 && over && p.cleanSince(0) && now > max(v.feed.closedAt, v.openedAt)+p.down+hangUpTime:
		v.broke(Connection, "is still connected %v after its session closed", now-v.feed.closedAt)
	case overdue(v.down, p.down):
		v.broke(Messages, "has waited %v for %.100q", now-v.down[0].at, v.down[0].text)
	case overdue(v.up, p.up) && v.feed.player == v:
		v.broke(Messages, "sent a message %v ago that its session has not had", now-v.up[0].at)
	}
	v.sweepScreen(&p)
	v.sweepSound(&p)
	v.sweepEstimate(&p)
	v.sweepOutage(&p)
	v.sweepRepairs(&p)
}

// watchedPage tells a viewer what its page is told.
type watchedPage struct {
	stack.Page
	v *viewer
}

func (p watchedPage) Answered(answer stack.Answer) {
	p.v.locked(func() { p.v.answered(answer) })
	p.Page.Answered(answer)
}

func (p watchedPage) Opened() {
	p.v.locked(p.v.opened)
	p.Page.Opened()
}

func (p watchedPage) Message(text []byte) {
	p.v.locked(func() { p.v.receive(string(text)) })
	p.Page.Message(text)
}

func (p watchedPage) Show(timestamp uint32, picture *media.I420, keyframe bool) {
	p.v.locked(func() {
		p.v.show(timestamp, keyframe)
		p.v.film.show(p.v, timestamp, picture)
	})
	p.Page.Show(timestamp, picture, keyframe)
}

func (p watchedPage) Hear(timestamp uint32, at time.Duration, samples []float32, rate int) {
	if !p.v.quirky {
		p.v.locked(func() { p.v.hear(timestamp, samples) })
	}
	p.Page.Hear(timestamp, at, samples, rate)
}

func (p watchedPage) VideoArrived(bytes int) {
	p.v.locked(func() {
		p.v.tally.bytes += bytes
		p.v.totals.arrivedBytes += bytes
	})
	p.Page.VideoArrived(bytes)
}

func (p watchedPage) AskedForPackets(packets, fresh int) {
	p.v.locked(func() { p.v.askForPackets(packets, fresh) })
	p.Page.AskedForPackets(packets, fresh)
}

func (p watchedPage) AskedForKeyframe() {
	p.v.locked(p.v.askForKeyframe)
	p.Page.AskedForKeyframe()
}

func (p watchedPage) Ended() {
	p.v.locked(p.v.ended)
	p.Page.Ended()
}

// watchedLine tells a viewer what its page does.
type watchedLine struct {
	stack.Line
	v *viewer
}

func (l watchedLine) Send(text []byte) {
	l.v.locked(func() { l.v.send(text) })
	l.Line.Send(text)
}

func (l watchedLine) Close() {
	l.v.locked(func() { l.v.hangUp(true) })
	l.Line.Close()
}

func (l watchedLine) Vanish() {
	l.v.locked(func() { l.v.hangUp(false) })
	l.Line.Vanish()
}
