package world

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/meter"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	view "github.com/worldtick/worldtick/internal/sim/timelineview"
	"github.com/worldtick/worldtick/internal/sim/viewer"
)

// maxTimelineEntries bounds the memory of a timeline. A longer run is cut off there.
const maxTimelineEntries = 4_000_000

// timeline gathers what the HTML page shows.
type timeline struct {
	loop *loop.Loop

	mu       sync.Mutex
	run      view.Run
	entries  int
	byName   map[string]*lane
	sessions map[int]*sessionLane
}

// lane is one client's part.
type lane struct {
	*view.Client
	// presses are indices in Inputs, by the presses' numbers.
	presses map[uint32]int
	// unaccepted are the other inputs that the latest connection sent to its session.
	unaccepted []int
	connection time.Duration
	session    int
}

func (l *lane) add(label string, at time.Duration) (index int) {
	l.Inputs = append(l.Inputs, view.Input{Label: label, Sent: at, Accepted: view.Never, Shown: view.Never, Step: view.None, Frame: view.None})
	return len(l.Inputs) - 1
}

func newTimeline(job *Job, plans []scenario.Client, l *loop.Loop) *timeline {
	t := &timeline{loop: l, byName: map[string]*lane{}, sessions: map[int]*sessionLane{}}
	s := job.Scenario
	t.run = view.Run{Title: fmt.Sprintf("%s (%s, seed %d)", job.Name, s.Fidelity, s.Seed), Duration: s.Duration, Clients: make([]view.Client, len(plans))}
	for i, plan := range plans {
		t.run.Clients[i].Name = plan.Name
		t.byName[plan.Name] = &lane{Client: &t.run.Clients[i], presses: map[uint32]int{}}
	}
	return t
}

// record makes a change, unless there is no timeline, or the run or the room is at an end.
func (t *timeline) record(change func(now time.Duration)) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.loop.Now()
	if t.entries++; t.entries == maxTimelineEntries && now < t.run.Duration {
		t.run.Duration = now
		t.run.Title += fmt.Sprintf(", the first %v", now.Round(time.Second))
	}
	if now < t.run.Duration {
		change(now)
	}
}

func (t *timeline) sent(sent viewer.Sent) {
	t.record(func(now time.Duration) {
		l := t.byName[t.run.Clients[sent.Client].Name]
		if l.connection != sent.Connection || l.session != sent.Session {
			l.unaccepted, l.connection, l.session = nil, sent.Connection, sent.Session
		}
		if index := l.add(labelOf(sent.Event), now); sent.Event.Seq != 0 {
			l.presses[sent.Event.Seq] = index
		} else {
			l.unaccepted = append(l.unaccepted, index)
		}
	})
}

func (t *timeline) remark(client int, text string) {
	t.record(func(now time.Duration) {
		marks := &t.run.Clients[client].Remarks
		*marks = append(*marks, view.Mark{At: now, Text: text})
	})
}

func labelOf(event input.Event) string {
	return strings.TrimSpace(string(event.Kind) + " " + event.Key + event.Name + event.Text)
}

func (t *timeline) packet(p network.Packet) {
	t.record(func(time.Duration) {
		if p.Dropped != "" {
			p.Arrives = view.Never
		}
		packets := &t.run.Clients[p.Client].Packets
		*packets = append(*packets, view.Packet{Sent: p.Sent, Arrived: p.Arrives, Class: p.Class.String(), Dropped: p.Dropped, Bytes: p.Bytes, ToServer: p.Direction == link.Up})
	})
}

func (t *timeline) shown(shown viewer.Shown) {
	t.record(func(now time.Duration) {
		s, client := t.sessions[shown.Session], &t.run.Clients[shown.Client]
		if s == nil {
			return
		}
		index, played := s.frames[shown.Number]
		if !played {
			return
		}
		if client != s.Client { // a spectator
			client.Frames = append(client.Frames, view.Frame{Number: shown.Number, Session: s.id, Step: view.None, Played: s.Frames[index].Played})
			index = len(client.Frames) - 1
		}
		client.Frames[index].Shown, client.Frames[index].Wrong = now, shown.Wrong
	})
}

var figureNames = strings.Fields("latency.p50 latency.p90 latency.max presses_unseen fps freezes longest_freeze frozen blank_time wait first_frame")

// enter takes a client's presses and outages from the record that its metrics come from.
func (t *timeline) enter(name string, record *meter.Record, metrics map[string]float64) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	l, unseen := t.byName[name], map[*meter.Press]bool{}
	t.run.FrameTime = record.FrameTime
	for _, press := range record.Unseen() {
		unseen[press] = true
	}
	for _, press := range record.Presses {
		index, sent := l.presses[press.Seq]
		if !sent {
			index = l.add("keydown "+press.Key, press.At)
		}
		input := &l.Inputs[index]
		if input.Press, input.Unseen, input.Unsent = true, unseen[press], press.Seq == 0; press.Shown != meter.Never {
			input.Shown = press.Shown
		}
	}
	l.Outages = outagesOf(record)
	for _, figure := range figureNames {
		metric, _ := scenario.FindMetric(name, figure)
		value, measured := metrics[name+"."+figure]
		text := metric.Unit.Format(value)
		if !measured {
			text = "none"
		} else if metric.Unit == scenario.Seconds {
			text = fmt.Sprint(math.Round(value*1000), " ms")
		}
		l.Figures = append(l.Figures, [2]string{figure, text})
	}
}

// outagesOf joins each freeze to the blank time that it began. A spectator's may have
// none, since nothing tells it that a rollout is complete.
func outagesOf(record *meter.Record) (outages []view.Outage) {
	frozenFrom := map[time.Duration]int{}
	for _, gap := range record.Gaps {
		if record.IsFreeze(gap) {
			frozenFrom[gap.Start+record.FrameTime] = len(outages)
			outages = append(outages, view.Outage{Span: view.Span(gap), Freeze: view.Span(gap)})
		}
	}
	for _, blank := range record.Blanks() {
		outage := view.Outage{Span: view.Span(blank), InLine: record.InLine.Overlap(blank)}
		if index, frozen := frozenFrom[blank.Start]; frozen {
			outage.Freeze = outages[index].Freeze
			outages[index] = outage
		} else if blank.Length() > record.FrameTime {
			outages = append(outages, outage)
		}
	}
	return outages
}

var namesWhom = regexp.MustCompile(`^(?:session (\d+)|\S+)`)

// blamed returns the index of the client that a failure is about, or view.None.
func (t *timeline) blamed(failure outcome.Failure) int {
	name := failure.Subject
	if parts := namesWhom.FindStringSubmatch(failure.Message); name == "" && parts != nil {
		id, _ := strconv.Atoi(parts[1])
		if name = parts[0]; t.sessions[id] != nil {
			name = t.sessions[id].Name
		}
	}
	return slices.IndexFunc(t.run.Clients, func(client view.Client) bool { return client.Name == name })
}

func (t *timeline) write(w io.Writer, failures []outcome.Failure) error {
	for _, failure := range failures {
		mark := view.Mark{At: min(failure.At, t.run.Duration), Text: failure.String()}
		t.run.Failures = append(t.run.Failures, view.Failure{Mark: mark, Client: t.blamed(failure), Metric: failure.Metric})
	}
	slices.SortStableFunc(t.run.Failures, func(a, b view.Failure) int { return cmp.Compare(a.At, b.At) })
	return view.Write(w, &t.run)
}
