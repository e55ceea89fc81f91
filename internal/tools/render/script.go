package render

import (
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/protocol/eventstate"
	"github.com/worldtick/worldtick/internal/scenario"
)

// fitScript holds the script to what a rollout takes, and spells its events as
// the model does. A key that the model does not take is ignored, as in play.
func (in *Inputs) fitScript(name string, spec *input.Spec, log *slog.Logger) error {
	ids, known := make([]string, len(spec.Events)), make([]string, len(spec.Keys))
	for i, event := range spec.Events {
		ids[i] = event.ID
	}
	for i, key := range spec.Keys {
		known[i] = key.Name
	}
	warned := make(map[string]bool)
	for i := range in.Script {
		action := &in.Script[i]
		if key := spec.KeyName(action.Key); key != "" && !slices.Contains(known, key) && !warned[key] {
			warned[key] = true
			log.Warn("the model ignores this key", "key", key, "model", name, "keys", known)
		}
		var err error
		if action.Do == scenario.Event {
			err = spellEvent(action, ids)
		}
		if event, isInput := action.InputEvent(0, spec); isInput && err == nil {
			_, err = spec.CheckEvent(event)
		}
		if err != nil {
			return in.errorf(fmt.Sprint("script.", i), "%s: %w", name, err)
		}
	}
	return nil
}

// checkScriptEnds refuses a line that would keep the script going for ever.
func (in *Inputs) checkScriptEnds() error {
	for i, action := range in.Script {
		if action.Every > 0 && action.Times == 0 && in.Duration == 0 {
			return in.errorf(fmt.Sprint("script.", i), "this line repeats for ever; give it times, or give a duration")
		}
	}
	return nil
}

// spellEvent leaves the ID empty in a line that clears the event.
func spellEvent(action *scenario.Action, ids []string) (err error) {
	if action.State != "" {
		if action.State, err = strictyaml.Choose("state", action.State, eventstate.All()); err != nil {
			return err
		}
	}
	switch {
	case eventstate.Clears(action.State):
		action.ID = ""
	case len(ids) == 0:
		err = fmt.Errorf("there is no text event %q, nor any other", action.ID)
	default:
		action.ID, err = strictyaml.Choose("text event", action.ID, ids)
	}
	return err
}

// cues hands out a script's lines in order, with times from the video's start.
type cues struct {
	next func() (scenario.Action, bool)
	stop func()
	skip time.Duration
	// due is the next line, if more is set.
	due  scenario.Action
	more bool
}

func (in *Inputs) cues() *cues {
	client := scenario.Client{Script: in.Script}
	c := &cues{skip: in.skip}
	c.next, c.stop = iter.Pull(client.Timeline(in.skip + in.limit()))
	c.advance()
	return c
}

func (c *cues) advance() {
	c.due, c.more = c.next()
	c.due.At -= c.skip
}
