package record

import (
	"math"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

// linkEvery is about how often a player reports.
const linkEvery = time.Second

// linkWatch turns a player's reports into a simulated link. Its figures are
// rounded, so that a steady link makes few lines.
type linkWatch struct {
	latest   scenario.Link
	next     time.Duration
	detached bool
}

func newLinkWatch() linkWatch {
	unknown := scenario.DefaultLink()
	unknown.Delay = 0
	return linkWatch{latest: unknown}
}

func (w *linkWatch) due(at time.Duration) bool {
	if w.detached || at < w.next {
		return false
	}
	w.next = at + linkEvery
	return true
}

func (w *linkWatch) estimate(stats rtc.LinkStats) scenario.Link {
	link := scenario.DefaultLink()
	// RTCP's jitter is the mean difference of two packets' delays, a third of a uniform spread.
	link.Jitter = min(3*stats.Jitter, stats.RTT).Truncate(time.Millisecond)
	link.Delay = ((stats.RTT - link.Jitter) / 2).Round(time.Millisecond)
	link.Loss = scenario.Percent(math.Round(stats.Loss*1000) / 10)
	// A path shows its capacity only when it is full, and that holds until the sender has outgrown it.
	if stats.Target < stats.Capacity*6/5 {
		const step = 50_000
		link.Rate = scenario.Bitrate(max(stats.Capacity, stats.Target)/step+1) * step
	}
	w.latest = link
	return link
}

// detach cuts the link, and attach restores it for a player who has come back.
func (w *linkWatch) detach() scenario.Action {
	w.detached = true
	return lossOf(100)
}

func (w *linkWatch) attach() scenario.Action {
	w.detached = false
	return lossOf(w.latest.Loss)
}

func lossOf(loss scenario.Percent) scenario.Action {
	return scenario.Action{Do: scenario.ChangeLink, LinkChange: scenario.LinkChange{OneWay: scenario.OneWay{Loss: &loss}}}
}

// changeBetween names only the fields that differ.
func changeBetween(from, to scenario.Link) scenario.LinkChange {
	return scenario.LinkChange{OneWay: scenario.OneWay{
		Delay: changed(from.Delay, to.Delay), Jitter: changed(from.Jitter, to.Jitter),
		Loss: changed(from.Loss, to.Loss), Rate: changed(from.Rate, to.Rate),
	}}
}

func changed[T comparable](from, to T) *T {
	if from == to {
		return nil
	}
	return &to
}

// oneWay is a message's mean time on a link.
func oneWay(link scenario.Link) time.Duration { return link.Delay + link.Jitter/2 }
