package spec_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/sim/spec"
)

var messages = []string{
	`{"type":"action","action":{"event":"keydown","key":"ArrowUp"},"seq":1}`,
	`{"type":"event","id":"storm"}`,
	`{"type":"set","name":"passes","value":4,"seq":2}`,
	`{"type":"set","name":"passes","value":4.5}`,
	`{"type":"look","dx":30,"dy":-8}`,
	`{"type":"prompt","text":"fog"}`,
	`{"type":"gamepad","left_x":1}`,
	`{"type":"heartbeat","keys":["d"]}`,
	`{"type":"reset","seed":7,"inputs":{"scene":"a lake"}}`,
	`{"type":"point","x":0.1,"y":1}`,
	`{"type":"displayed","seq":1,"latency_ms":900}`,
	`{"type":"disconnect"}`,
}

type nowhere struct{}

func (nowhere) Send([]byte) {}
func (nowhere) Close()      {}
func (nowhere) Play(frame session.Frame) bool {
	frame.Release()
	return true
}

// recording is what a real session did.
type recording struct {
	config session.Config
	info   model.Info
	notes  []session.Note
}

func record(t *testing.T, messages []string) (r recording) {
	options := pattern.DefaultOptions()
	options.Size, options.Needs, options.StartInputs = media.Size{Width: 2, Height: 2}, []input.Need{input.Camera}, []string{"scene"}
	options.Mouse, options.Pointer, options.LivePrompt = true, true, true
	options.Controls = []pattern.Control{{Name: "passes", Kind: "integer", Max: 8}, {Name: "wind", Kind: "number"}, {Name: "caption", Kind: "text"}}
	r.config, r.info = session.DefaultConfig(), options.Info()
	r.config.TimeLimit = time.Minute
	synctest.Test(t, func(t *testing.T) {
		served, _ := pattern.New(options, clock.New(), rand.NewPCG(1, 1), pattern.Hooks{})
		keep := func(note *session.Note) { r.notes = append(r.notes, *note) }
		manager, _ := session.NewManager(session.Options{Config: r.config, Model: served, Observers: []session.Observer{keep}})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go manager.Run(ctx) //nolint:errcheck // Admit fails if it does
		synctest.Wait()
		conn, err := manager.Admit(session.Request{Transport: nowhere{}})
		if err != nil {
			t.Fatal(err)
		}
		conn.Opened()
		for _, message := range messages {
			time.Sleep(410 * time.Millisecond)
			conn.Message([]byte(message))
		}
		<-conn.Done()
	})
	return r
}

func (r recording) faults(notes []session.Note) (faults []string) {
	s := spec.New(&spec.World{Config: &r.config, Info: &r.info}, func(rule, format string, args ...any) {
		faults = append(faults, rule+": "+fmt.Sprintf(format, args...))
	})
	for i := range notes {
		s.Observe(&notes[i])
	}
	return faults
}

// FuzzMessage holds the session's parser and the specification's to one another.
func FuzzMessage(f *testing.F) {
	for _, message := range messages {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		r := record(t, []string{messages[0], message, message, messages[4], messages[4], `{"type":"disconnect"}`})
		if faults := r.faults(r.notes); len(faults) > 0 {
			t.Error(faults)
		}
	})
}

func TestAnyMessageThatIsLostOrChangedIsNoticed(t *testing.T) {
	r := record(t, messages)
	if faults := r.faults(r.notes); len(faults) > 0 {
		t.Fatal(faults)
	}
	kinds := map[any]bool{}
	for i, note := range r.notes {
		var fields map[string]any
		if note.Kind != session.Sent || json.Unmarshal(note.Message, &fields) != nil {
			continue
		}
		kinds[fields["type"]] = true
		repeats := slices.ContainsFunc(r.notes[:i], func(earlier session.Note) bool { return string(earlier.Message) == string(note.Message) })
		cutShort := fields["type"] == "chunk_done" && !slices.ContainsFunc(r.notes[i:], func(later session.Note) bool {
			return later.Kind == session.Stepping && later.Generation == note.Generation
		})
		if !repeats && !cutShort && r.faults(slices.Delete(slices.Clone(r.notes), i, i+1)) == nil {
			t.Errorf("%s was not missed", note.Message)
		}
		for name := range fields {
			changed, notes := maps.Clone(fields), slices.Clone(r.notes)
			changed[name] = -7
			if notes[i].Message, _ = json.Marshal(changed); r.faults(notes) == nil {
				t.Errorf("a wrong %s in %s went unnoticed", name, note.Message)
			}
		}
	}
	if len(kinds) < 8 {
		t.Errorf("the session sent only %v", kinds)
	}
}

func TestAnyChangeToAStepsInputIsNoticed(t *testing.T) {
	r := record(t, messages)
	i := slices.IndexFunc(r.notes, func(note session.Note) bool { return note.Kind == session.Stepping && note.Step == 3 })
	for name, change := range map[string]func(*input.Sample){
		"keys":     func(s *input.Sample) { s.Keys = nil },
		"down":     func(s *input.Sample) { s.Down = []string{"w", "x"} },
		"segments": func(s *input.Sample) { s.Segments = s.Segments[1:] },
		"events":   func(s *input.Sample) { s.Events = s.Events[1:] },
		"poses":    func(s *input.Sample) { s.Poses = slices.Repeat(s.Poses[:1], len(s.Poses)) },
		"prompt":   func(s *input.Sample) { s.Prompt = "another" },
		"changed":  func(s *input.Sample) { s.PromptChanged = !s.PromptChanged },
		"controls": func(s *input.Sample) { s.Controls = nil },
		"pointer":  func(s *input.Sample) { s.PointerBefore = [2]float64{} },
	} {
		notes := slices.Clone(r.notes)
		notes[i].Sample = new(*notes[i].Sample)
		if change(notes[i].Sample); r.faults(notes) == nil {
			t.Errorf("a change to the %s went unnoticed", name)
		}
	}
}

func TestASessionMustEndOnTime(t *testing.T) {
	r := record(t, messages[1:2])
	last := len(r.notes) - 1
	for _, shift := range []time.Duration{-time.Millisecond, time.Millisecond} {
		notes := slices.Clone(r.notes)
		notes[last-1].At += shift
		notes[last].At += shift
		notes[last-2].At = min(notes[last-2].At, notes[last].At)
		if faults := r.faults(notes); len(faults) == 0 || !strings.HasPrefix(faults[0], spec.Places) {
			t.Errorf("a timeout that is off by %v gave %q", shift, faults)
		}
	}
}
