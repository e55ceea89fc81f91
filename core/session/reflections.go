package session

import (
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
)

// maxUplinkDelay bounds how long before its arrival a player can have made an input.
const maxUplinkDelay = 10 * time.Second

var markFalseDisplay = mark.New("session: a displayed message matches nothing that was sent")

// reflection is a "reflects" message that the player has yet to answer.
type reflection struct {
	seq             uint32
	arrived, played time.Duration
}

func (m *machine) reflect(frame queuedFrame, rtp uint32) {
	for _, event := range frame.reflects {
		if event.Seq != 0 && m.link == linkOpen {
			m.send(protocol.Reflects{Seq: event.Seq, RTP: rtp})
			m.reflections = keepLast(append(m.reflections, reflection{event.Seq, event.At, m.now}), m.config.MaxBufferedEvents)
		}
	}
}

// displayed takes one report for each reflection, if its latency is possible.
// Others are dropped in silence, so that no client can poison the metrics.
func (m *machine) displayed(message *protocol.ClientMessage) {
	const ms = float64(time.Millisecond)
	display := Display{
		Seq: message.Seq, RTP: message.RTP,
		Latency: time.Duration(*message.LatencyMS * ms), Decode: time.Duration(message.DecodeMS * ms),
	}
	i := slices.IndexFunc(m.reflections, func(sent reflection) bool {
		const slack = 5 * time.Millisecond // for a browser's coarse clock
		return sent.seq == display.Seq &&
			display.Latency >= (sent.played-sent.arrived)*9/10-slack && display.Latency <= m.now-sent.arrived+maxUplinkDelay
	})
	if i < 0 {
		markFalseDisplay.Hit()
		return
	}
	m.reflections = slices.Delete(m.reflections, i, i+1)
	m.note(Note{Kind: Displayed, Display: display})
}
