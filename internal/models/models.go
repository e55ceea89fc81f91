// Package models finds a built-in model by its name, for serve and render.
package models

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/backend"
	"github.com/worldtick/worldtick/internal/models/flyover"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/strictyaml"
)

// Default is the model that runs when none is named.
const Default = "flyover"

// Names returns the built-in models.
func Names() []string { return []string{"flyover", "pattern"} }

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
	if name == "flyover" {
		options := flyover.DefaultOptions()
		if err := strictyaml.SetAll(&options, choice.Options); err != nil {
			return nil, err
		}
		return flyover.New(options), options.Validate()
	}
	options := scenario.Model{Options: pattern.DefaultOptions()}
	if err := strictyaml.SetAll(&options, choice.Options); err != nil {
		return nil, err
	}
	return pattern.New(options.Options, clk, source, pattern.Hooks{})
}
