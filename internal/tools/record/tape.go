package record

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
)

// maxParts bounds the files of a player who resets without end.
const maxParts = 100

// tape follows one session. A scenario gives step times to one rollout, so each
// rollout is a part with a file of its own, and so is what overflows a file.
type tape struct {
	*Recorder
	session int
	name    string
	info    *model.Info
	policy  input.Policy
	shape   model.Shape
	events  []input.TextEvent
	inputs  map[string]model.Value
	// uploads names those of the latest part, and uploaded counts all that were saved.
	uploads  map[*model.File]string
	uploaded int

	seed    uint64
	history history

	// encodeTime is the server's mean for a frame.
	encodeTime time.Duration

	link  linkWatch
	part  *part
	parts int
}

func newTape(r *Recorder, first *session.Note) *tape {
	name := fmt.Sprintf("%s-session%d", first.Origin.UTC().Format("20060102-150405.000"), first.Session)
	return &tape{Recorder: r, session: first.Session, name: name, link: newLinkWatch(), history: history{limit: r.options.Config.MaxBufferedEvents}}
}

func (t *tape) observe(note *session.Note) {
	switch note.Kind {
	case session.Placed:
		t.info, t.policy = note.Info, note.Policy
	case session.Started:
		t.shape, t.events, t.inputs, t.seed = note.Shape, note.Events, note.Inputs, note.Seed
		t.history.keepEvents(note.Events)
	case session.Accepted:
		t.history.add(note.Event)
	case session.Stepping:
		if t.part != nil && t.part.full(note.At) && note.Remade == 0 {
			t.end(note.At, scenario.Disconnect)
		}
		if t.part == nil && t.parts < maxParts {
			t.begin(note)
		}
	}
	if t.part != nil {
		t.follow(note)
	}
}

// follow adds a note to the part.
func (t *tape) follow(note *session.Note) {
	p := t.part
	p.facts.observe(note)
	switch note.Kind {
	case session.Accepted:
		p.add(note.At, scenario.ActionOf(clipped(note.Event)))
	case session.Stepping:
		t.addStep(note)
	case session.Stepped, session.StepFailed:
		t.addOutcome(note)
	case session.Detached:
		p.add(note.At, t.link.detach())
	case session.Connected:
		p.add(note.At, t.link.attach())
		p.add(note.At, scenario.Action{Do: scenario.Reload})
	case session.Reset, session.Completed:
		t.end(note.At, scenario.Disconnect)
		return
	case session.Closed:
		verb := scenario.Disconnect
		if note.Text == "timeout" {
			verb = scenario.Vanish
		}
		t.end(note.At, verb)
		return
	}
	if t.options.Link != nil && t.link.due(note.At) {
		if stats, ok := t.options.Link(t.session); ok {
			p.setLink(note.At, t.link.estimate(stats))
			t.encodeTime = stats.EncodeTime.Round(100 * time.Microsecond)
			p.head.Server.EncodeTime = t.encodeTime
		}
	}
	p.saveIfDue(note.At)
}

// addStep writes what the model is given, for render to repeat.
func (t *tape) addStep(note *session.Note) {
	add := func(line scenario.Recorded) {
		t.part.add(note.At, scenario.Action{Do: scenario.StepInput, Recorded: line})
	}
	window := note.Sample.Window
	if note.Step == 0 && note.Remade == 0 {
		for _, event := range t.history.stateBefore(len(note.Arrivals) + t.history.countFrom(window.End())) {
			add(scenario.Recorded{Input: scenario.RecordInput(event, true)})
		}
	}
	for _, event := range note.Sample.Events {
		add(scenario.Recorded{Input: scenario.RecordInput(clipped(event), false)})
	}
	add(scenario.Recorded{Step: &scenario.RecordedStep{
		Index: note.Step, Origin: window.Origin, FPS: window.Rate, First: window.First, Frames: window.Frames,
	}})
}

func (t *tape) addOutcome(note *session.Note) {
	outcome := scenario.RecordedOutcome{Failed: note.Kind == session.StepFailed}
	if note.Remade > 0 {
		outcome.Kept = note.Index
	} else {
		// Time in line for the worker is how other sessions slowed this one.
		took := (note.Took + note.Waited).Round(10 * time.Microsecond)
		t.part.add(note.At, scenario.Action{Do: scenario.StepTook, Took: took, Error: fmt.Sprintf("%.200s", note.Text)})
	}
	if outcome != (scenario.RecordedOutcome{}) {
		t.part.add(note.At, scenario.Action{Do: scenario.StepInput, Recorded: scenario.Recorded{Outcome: &outcome}})
	}
}

func (t *tape) begin(note *session.Note) {
	t.parts++
	name := t.name
	if t.parts > 1 {
		name += fmt.Sprint("-part", t.parts)
	}
	if t.parts == maxParts {
		t.options.Logger.Warn("this is the last part of a session that will be recorded", "file", name)
	}
	t.part = newPart(t.writer, name+".yaml", t.head(note), note.At)
	early := note.At - headStart(t.part.link)
	for _, event := range t.history.stateBefore(0) {
		t.part.add(early, scenario.ActionOf(event))
	}
	t.part.setLink(note.At, t.link.latest)
}

func (t *tape) end(at time.Duration, verb scenario.Verb) {
	t.part.add(at, scenario.Action{Do: verb})
	t.part.save()
	t.part = nil
}

// startInputs returns them as text. An upload is saved beside the recording, and named there.
func (t *tape) startInputs() map[string]string {
	texts, uploads := make(map[string]string), make(map[*model.File]string)
	for _, field := range t.info.StartInputs {
		value, given := t.inputs[field.Name]
		switch {
		case !given:
		case value.File != nil:
			uploads[value.File] = t.saveUpload(value.File)
			texts[field.Name] = uploads[value.File]
		case field.Kind == model.NumberInput:
			texts[field.Name] = strconv.FormatFloat(value.Number, 'g', -1, 64)
		default:
			texts[field.Name] = value.Text
		}
	}
	t.uploads = uploads
	return texts
}

var extensions = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/webp": ".webp", "video/mp4": ".mp4"}

// saveUpload takes no part of the name from the player.
func (t *tape) saveUpload(upload *model.File) string {
	if name, saved := t.uploads[upload]; saved {
		return name
	}
	t.uploaded++
	name := fmt.Sprintf("%s-upload%d%s", t.name, t.uploaded, cmp.Or(extensions[http.DetectContentType(upload.Data)], ".bin"))
	t.writer.post(job{file: &file{name: name}, data: upload.Data, replace: true})
	return name
}

// clipped bounds the name of a key that the model does not take.
func clipped(event input.Event) input.Event {
	event.Key = fmt.Sprintf("%.64s", event.Key)
	return event
}
