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
	remarksLane = "Session"
)

func viewOf(client *Client) clientView {
	view := clientView{Name: client.Name, Lanes: map[string][]item{remarksLane: marks(client.Marks)}}
	add := func(lane string, start, end time.Duration, content item) {
		content.Start, content.End = millis(start), millis(max(start, end))
		view.Lanes[lane] = append(view.Lanes[lane], content)
	}
	for _, input := range client.Inputs {
		add(inputLane, input.Sent, Never, item{Text: input.Label, Stops: client.stopsOf(input)})
	}
	for _, step := range client.Steps {
		add(windowLane, step.Window.Start, step.Window.End, item{Text: fmt.Sprint("window ", step.Number), Value: step.Number})
		text := fmt.Sprintf("step %d: %d frames", step.Number, step.Frames)
		if step.Error != "" {
			text = fmt.Sprintf("step %d: %s", step.Number, step.Error)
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
		add(lane, packet.Sent, packet.Arrived, item{Text: text}.failIf(packet.Arrived == Never, "lost"))
	}
	return view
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
	latest := input.Sent
	reach := func(stage, lane string, at time.Duration) {
		// A late input misses its window's end, and an early frame leaves before its step's.
		latest = max(latest, at)
		stops = append(stops, stop{stage, lane, millis(latest)})
	}
	if input.Accepted == Never {
		return nil
	}
	reach("To the server", upLane, input.Accepted)
	step, consumed := pick(c.Steps, input.Step)
	if !consumed {
		return stops
	}
	frame, reflected := pick(c.Frames, input.Frame)
	if reflected {
		step.Work.End = min(step.Work.End, frame.Played)
	}
	reach(fmt.Sprintf("Until window %d ends", step.Number), windowLane, min(step.Window.End, step.Work.Start))
	reach("Waiting for the model", stepLane, step.Work.Start)
	reach(fmt.Sprint("Step ", step.Number), stepLane, step.Work.End)
	if !reflected {
		return stops
	}
	reach(fmt.Sprintf("Frame %d waits its turn", frame.Number), playedLane, frame.Played)
	if frame.Shown != Never {
		reach("To the screen", shownLane, frame.Shown)
	}
	return stops
}

func pick[T any](list []T, index int) (found T, ok bool) {
	if index < 0 || index >= len(list) {
		return found, false
	}
	return list[index], true
}
