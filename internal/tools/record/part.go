package record

import (
	"bytes"
	"errors"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

const (
	// saveEvery is about the most play that a kill can lose.
	saveEvery = 250 * time.Millisecond
	// For settleTime the link and the model's habits are still being learned, so
	// each save replaces the whole file. Later saves append.
	settleTime = 5 * time.Second
	// A part that is past these ends at its next step.
	fullBytes    = scenario.MaxFileBytes * 7 / 8
	fullDuration = scenario.MaxDuration - time.Hour
	// A write that is killed can stop at the end of any page of the file.
	pageBytes = 4096
)

var errTooLarge = errors.New("it has reached the size limit of a scenario")

// part is one file. Its times count from its first step, so that inputs keep their places in the windows.
type part struct {
	writer *writer
	file   *file
	head   *scenario.Scenario
	facts  facts
	began  time.Duration
	// link is as the latest line left it.
	link    scenario.Link
	settled bool

	// lines are those not yet in the file for good, with the times at which they would
	// reach the server over the first link. latest is the last such time.
	lines  []line
	latest time.Duration
	size   int
	saved  time.Duration
}

// line keeps an action's text, since the first seconds are saved many times over.
type line struct {
	scenario.Action
	text []byte
	// start is the rollout's start time that the text counts from.
	start time.Duration
}

func (l *line) marshal(start time.Duration) []byte {
	if action := l.Action; l.text == nil || l.start != start {
		action.At = (start + action.At).Round(100 * time.Microsecond)
		l.text, l.start = action.MarshalLine(), start
	}
	return l.text
}

func newPart(w *writer, name string, head *scenario.Scenario, began time.Duration) *part {
	return &part{
		writer: w, file: &file{name: name}, head: head,
		began: began, saved: began, latest: -headStart(head.Clients[0].Link), link: head.Clients[0].Link,
	}
}

func (p *part) add(at time.Duration, action scenario.Action) {
	// A slower link means an earlier start, but never one before the previous line.
	slower := oneWay(p.link) - oneWay(p.head.Clients[0].Link)
	p.latest = max(p.latest, at-p.began-slower)
	action.At = p.latest
	p.lines = append(p.lines, line{Action: action})
}

func (p *part) setLink(at time.Duration, link scenario.Link) {
	if first := &p.head.Clients[0].Link; !p.settled && oneWay(*first) == 0 {
		// The first round trip that is known has held from the start.
		first.Delay, first.Jitter = link.Delay, link.Jitter
		p.link.Delay, p.link.Jitter = link.Delay, link.Jitter
	}
	if link != p.link {
		p.add(at, scenario.Action{Do: scenario.ChangeLink, LinkChange: changeBetween(p.link, link)})
		p.link = link
	}
}

func (p *part) full(at time.Duration) bool { return p.size > fullBytes || at-p.began > fullDuration }

func (p *part) saveIfDue(at time.Duration) {
	if at-p.saved < saveEvery {
		return
	}
	p.saved = at
	if p.save(); at-p.began >= settleTime {
		p.settled, p.lines = true, p.lines[:0]
	}
}

func (p *part) save() {
	var text []byte
	if !p.settled {
		p.facts.applyTo(&p.head.Model.Options)
		p.head.Model.StartTime = startTime(p.head.Clients[0].Link)
		text, p.size = p.head.MarshalHead(), 0
	}
	for i := range p.lines {
		if start := p.head.Model.StartTime; start+p.lines[i].At+linger < scenario.MaxDuration {
			text = appendWithinPage(text, p.size, p.lines[i].marshal(start))
		}
	}
	if p.size += len(text); p.size > scenario.MaxFileBytes {
		p.writer.stop(p.file, errTooLarge)
	} else if len(text) > 0 {
		p.writer.post(job{file: p.file, data: text, replace: !p.settled})
	}
}

// startTime makes a replayed rollout's start outlast the simulated handshake,
// which pins its first step. The offer and the inputs take the same way to the
// server, so a line sent at startTime arrives as that step begins.
func startTime(link scenario.Link) time.Duration {
	return 300*time.Millisecond + 20*(link.Delay+link.Jitter)
}

// headStart puts what is held at a part's start into its first window, whatever the jitter.
func headStart(link scenario.Link) time.Duration { return 2*time.Millisecond + link.Jitter }

// appendWithinPage pads text, which goes at an offset in the file, so that a line lies in one page.
func appendWithinPage(text []byte, offset int, line []byte) []byte {
	if room := pageBytes - (offset+len(text))%pageBytes; len(line) > room {
		text = append(append(text, bytes.Repeat([]byte(" "), room-1)...), '\n')
	}
	return append(text, line...)
}
