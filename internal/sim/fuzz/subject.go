package fuzz

import (
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

const maxSessions = 4

// subject is what the generator knows of the model under test.
type subject struct {
	// isPattern means that its shape and inputs are the generator's to choose.
	isPattern bool
	// info is what any other model declares, and timed that its calls take the scenario's times.
	info  *model.Info
	timed bool
}

func subjectOf(info *model.Info) subject { return subject{isPattern: info == nil, info: info} }

func (s subject) keepsOwnTime() bool { return !s.isPattern && !s.timed }

// declared returns what the model under test declares, given the options in its scenario.
func (s subject) declared(options *pattern.Options) *model.Info {
	if s.isPattern {
		return new(options.Info())
	}
	return s.info
}

// keysOf returns the keys that players press. A model with none ignores W, which still starts it.
func keysOf(info *model.Info) (names []string) {
	for _, key := range info.Input.Keys {
		names = append(names, key.Name)
	}
	if len(names) == 0 {
		return []string{"w"}
	}
	return names
}

// brief shortens a wait for a user's own model, whose steps cost real time.
func (s subject) brief(wait time.Duration) time.Duration {
	if s.isPattern {
		return wait
	}
	return wait / 3
}
