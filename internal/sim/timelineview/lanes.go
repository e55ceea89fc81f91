package timelineview

import (
	"fmt"
	"time"
)

// The lanes, under the names that page.js knows.
const (
	inputLane   = "Input"
	upLane      = "Packets up"
	windowLane  = "Windows"
	stepLane    = "Steps"
	queueLane   = "Playout queue"
	playedLane  = "Frames played"
	downLane    = "Packets down"
	shownLane   = "Frames shown"
	sessionLane = "Session"
	clientLane  = "Client"
	outageLane  = "No picture"
)

func viewOf(client *Client, frameTime time.Duration) clientView {
	view := clientView{Name: client.Name, Figures: client.Figures, Lanes: map[string][]item{sessionLane: marks(client.Marks), clientLane: marks(client.Remarks)}}
	add := func(lane string, start, end time.Duration, content item) {
		content.Start, content.End = millis(start), millis(max(start, end))
		view.Lanes[lane] = append(view.Lanes[lane], content)
	}
	for _, input := range client.Inputs {
		content := item{Text: input.Label, Press: input.Press, Bad: input.Unseen, Unsent: input.Unsent, Stops: client.stopsOf(input)}
		if input.Press && input.Shown != Never {
			content.Latency = millis(input.Shown - input.Sent)
		}
		add(inputLane, input.Sent, Never, content)
	}
	for _, outage := range client.Outages {
		view.Lanes[outageLane] = append(view.Lanes[outageLane], client.outageOf(outage, frameTime))
	}
	for _, step := range client.Steps {
		if !step.Remade {
			add(windowLane, step.Window.Start, step.Window.End, item{Text: fmt.Sprint("window ", step.Number), Value: step.Number})
		}
		text := fmt.Sprintf("step %s: %d frames", step.name(), step.Frames)
		if step.Error != "" {
			text = fmt.Sprintf("step %s: %s", step.name(), step.Error)
		} else if step.Together > 1 {
			text += fmt.Sprint(", in a batch of ", step.Together)
		}
		add(stepLane, step.Work.Start, step.Work.End, item{Text: text, Value: step.Number, Bad: step.Error != ""})
	}
	for _, skip := range client.Skips {
		add(windowLane, skip.Start, skip.End, item{Text: "skipped", Bad: true})
	}
	for i, level := range client.Queue {
		view.Capacity = max(view.Capacity, level.Capacity, level.Depth)
		until := client.Queue[min(i+1, len(client.Queue)-1)].At
		add(queueLane, level.At, until, item{Text: fmt.Sprintf("%d of %d", level.Depth, level.Capacity), Value: level.Depth})
	}
	for _, frame := range client.Frames {
		step, _ := pick(client.Steps, frame.Step)
		text := fmt.Sprint("frame ", frame.Number)
		add(playedLane, frame.Played, Never, item{Text: text, Value: step.Number}.failIf(frame.Shown == Never, "never shown"))
		if frame.Shown != Never {
			add(shownLane, frame.Shown, Never, item{Text: text, Value: step.Number}.failIf(frame.Wrong, "wrong picture"))
		}
	}
	for _, packet := range client.Packets {
		lane, text := downLane, fmt.Sprintf("%s, %d bytes", packet.Class, packet.Bytes)
		if packet.ToServer {
			lane = upLane
		}
		add(lane, packet.Sent, packet.Arrived, item{Text: text}.failIf(packet.Arrived == Never, packet.Dropped))
	}
	return view
}

func (s *Step) name() string {
	if s.Remade {
		return fmt.Sprint(s.Number, " again")
	}
	return fmt.Sprint(s.Number)
}

func (i item) failIf(failed bool, why string) item {
	if failed {
		i.Text, i.Bad = i.Text+", "+why, true
	}
	return i
}

func marks(list []Mark) []item {
	items := make([]item, len(list))
	for i, mark := range list {
		items[i] = item{Start: millis(mark.At), End: millis(mark.At), Text: mark.Text}
	}
	return items
}

// stopsOf follows an input as far as it got. The stages add up to its latency.
func (c *Client) stopsOf(input Input) (stops []stop) {
	frame, reflected := pick(c.Frames, input.Frame)
	if !input.Press {
		input.Shown = c.firstShown(input.Frame)
	}
	latest := input.Sent
	reach := func(stage, lane string, at time.Duration) {
		// A late input misses its window's end, and an early frame leaves before its step's.
		if latest = max(latest, at); input.Shown != Never {
			latest = min(latest, input.Shown)
		}
		stops = append(stops, stop{stage, lane, millis(latest)})
	}
	if input.Accepted != Never {
		reach("To the server", upLane, input.Accepted)
	}
	if step, consumed := pick(c.Steps, input.Step); consumed {
		if reflected {
			step.Work.End = min(step.Work.End, frame.Played)
		}
		if !step.Remade {
			reach(fmt.Sprintf("Until window %d ends", step.Number), windowLane, min(step.Window.End, step.Work.Start))
		}
		reach("Waiting for the model", stepLane, step.Work.Start)
		reach("Step "+step.name(), stepLane, step.Work.End)
	}
	if reflected {
		reach(fmt.Sprintf("Frame %d waits its turn", frame.Number), playedLane, frame.Played)
	}
	switch {
	case input.Shown == Never:
	case !reflected:
		reach("No frame of its own; a later press shows", shownLane, input.Shown)
	case frame.Shown != input.Shown:
		reach("That frame is lost; a later one shows it", shownLane, input.Shown)
	default:
		reach("To the screen", shownLane, input.Shown)
	}
	return stops
}

// firstShown returns when a frame, or else a later one of its session, was shown.
func (c *Client) firstShown(index int) time.Duration {
	const furthest = 1000
	for i := index; index != None && i < min(len(c.Frames), index+furthest) && c.Frames[i].Session == c.Frames[index].Session; i++ {
		if c.Frames[i].Shown != Never {
			return c.Frames[i].Shown
		}
	}
	return Never
}

func pick[T any](list []T, index int) (found T, ok bool) {
	if index < 0 || index >= len(list) {
		return found, false
	}
	return list[index], true
}
