// Package models finds a built-in model by its name, for serve and render.
package models

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/models/flyover"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/models/tiny"
	"github.com/worldtick/worldtick/internal/scenario"
)

// Default is the model that runs when none is named.
const Default = "flyover"

// Names returns the built-in models.
func Names() []string { return []string{"flyover", "pattern", "tiny"} }

// Choice is what the flags say about the model.
type Choice struct {
	// Name is one of Names, in any letter case. Empty means Default.
	Name string
	// Options are each KEY=VALUE.
	Options []string
	// Backend is the value of --backend, and Open what backend.Choose made of it. Nil means the CPU.
	Backend string
	Open    backend.Opener
}

// New returns a model that is not yet loaded. An error is the caller's mistake.
func New(choice Choice, clk clock.Clock, source rand.Source) (model.Model, error) {
	name, err := strictyaml.Choose("model", cmp.Or(choice.Name, Default), Names())
	if err != nil {
		return nil, err
	}
	if device := strings.ToLower(strings.TrimSpace(choice.Backend)); name != "tiny" && device != "" && device != "cpu" {
		return nil, fmt.Errorf("%s runs only on the CPU; leave out --backend %s, or choose --model tiny", name, device)
	}
	made, err := build(name, choice, clk, source)
	if err != nil {
		return nil, fmt.Errorf("--model-opt for %s: %w", name, err)
	}
	return made, nil
}

func build(name string, choice Choice, clk clock.Clock, source rand.Source) (model.Model, error) {
	switch name {
	case "flyover":
		return configure(flyover.DefaultOptions(), choice.Options, func(options flyover.Options) (model.Model, error) {
			return flyover.New(options), options.Validate()
		})
	case "tiny":
		if choice.Open == nil {
			choice.Open = backend.CPU
		}
		return configure(tiny.DefaultOptions(), choice.Options, func(options tiny.Options) (model.Model, error) {
			return tiny.New(options, clk, choice.Open)
		})
	}
	// A scenario's model is the pattern's options with the presets.
	return configure(scenario.Default().Model, choice.Options, func(options scenario.Model) (model.Model, error) {
		return pattern.New(options.Options, clk, source, pattern.Hooks{})
	})
}

func configure[Options any](options Options, settings []string, create func(Options) (model.Model, error)) (model.Model, error) {
	if err := strictyaml.SetAll(&options, settings); err != nil {
		return nil, err
	}
	return create(options)
}
