package session

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
)

// Config holds the rules that an operator can set. Start from DefaultConfig.
type Config struct {
	// MaxSessions is the number of places on all workers together. Each worker gets at least one.
	MaxSessions int `yaml:"max_sessions"`
	// MaxWaiting is the length of the line for a place.
	MaxWaiting int `yaml:"max_waiting"`
	// MaxPerVisitor bounds the places and spots that one Request.Visitor holds; 0 for no bound.
	MaxPerVisitor int `yaml:"max_per_visitor"`
	// InputPolicy is empty for the model's own, or else aligned.
	InputPolicy input.Policy `yaml:"input_policy"`
	// Seed is every rollout's unless its player gives one; -1 for a random one each time.
	Seed int64 `yaml:"seed"`
	// PlayoutMargin is the share of the spread of recent step times by which a
	// step starts early. Less gives lower latency and more freezes.
	PlayoutMargin float64 `yaml:"playout_margin"`
	// ResumeGrace is how long a world waits for a lost player; 0 for not at all.
	ResumeGrace time.Duration `yaml:"resume_grace"`
	// TimeLimit and IdleLimit end a session that long after it got its place,
	// or after its latest input; 0 for never.
	TimeLimit time.Duration `yaml:"time_limit"`
	IdleLimit time.Duration `yaml:"idle_limit"`
	// ConnectTimeout is how long an offer may take to open its channel.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// SilenceTimeout is how long a player may send nothing.
	SilenceTimeout time.Duration `yaml:"silence_timeout"`
	// MaxStepFailures in a row close a session.
	MaxStepFailures int `yaml:"max_step_failures"`
	// PerfLogEvery logs a performance line for every nth chunk; 0 for never.
	PerfLogEvery int `yaml:"perf_log_every"`
	// WarmupChunks overrides the model's own number, unless it is -1.
	WarmupChunks int `yaml:"warmup_chunks"`

	// LoadTimeout covers loading and warm-up together.
	LoadTimeout  time.Duration `yaml:"load_timeout"`
	StartTimeout time.Duration `yaml:"start_timeout"`
	StepTimeout  time.Duration `yaml:"step_timeout"`

	MaxMessageBytes      int `yaml:"max_message_bytes"`
	MaxMessagesPerSecond int `yaml:"max_messages_per_second"`
	MaxBufferedEvents    int `yaml:"max_buffered_events"`
	// MaxFrameSide bounds a frame's width and height.
	MaxFrameSide   int `yaml:"max_frame_side"`
	MaxChunkFrames int `yaml:"max_chunk_frames"`
}

// DefaultConfig returns the rules for one player and no waiting line.
func DefaultConfig() Config {
	limits := host.DefaultLimits()
	return Config{
		MaxSessions:          1,
		Seed:                 -1,
		PlayoutMargin:        1.1,
		ConnectTimeout:       15 * time.Second,
		SilenceTimeout:       10 * time.Second,
		MaxStepFailures:      3,
		PerfLogEvery:         5,
		WarmupChunks:         -1,
		LoadTimeout:          limits.Load,
		StartTimeout:         limits.Start,
		StepTimeout:          limits.Step,
		MaxMessageBytes:      64 << 10,
		MaxMessagesPerSecond: 1000,
		MaxBufferedEvents:    1024,
		MaxFrameSide:         limits.MaxFrameSide,
		MaxChunkFrames:       limits.MaxChunkFrames,
	}
}

// Validate reports each setting that is out of range, by its name.
func (c *Config) Validate() error {
	const most, longest = 1 << 30, 10 * 365 * 24 * time.Hour
	policy := cmp.Or(c.InputPolicy, input.Aligned)
	return errors.Join(
		policy.UnmarshalText([]byte(policy)),
		within("max_sessions", c.MaxSessions, 1, most),
		within("max_waiting", c.MaxWaiting, 0, most),
		within("max_per_visitor", c.MaxPerVisitor, 0, most),
		within("seed", c.Seed, -1, math.MaxUint32),
		within("playout_margin", c.PlayoutMargin, 0, 10),
		within("resume_grace", c.ResumeGrace, 0, longest),
		within("time_limit", c.TimeLimit, 0, longest),
		within("idle_limit", c.IdleLimit, 0, longest),
		within("connect_timeout", c.ConnectTimeout, time.Millisecond, longest),
		within("silence_timeout", c.SilenceTimeout, time.Millisecond, longest),
		within("max_step_failures", c.MaxStepFailures, 1, most),
		within("perf_log_every", c.PerfLogEvery, 0, most),
		within("warmup_chunks", c.WarmupChunks, -1, most),
		within("load_timeout", c.LoadTimeout, time.Millisecond, longest),
		within("start_timeout", c.StartTimeout, time.Millisecond, longest),
		within("step_timeout", c.StepTimeout, time.Millisecond, longest),
		within("max_message_bytes", c.MaxMessageBytes, 1, most),
		within("max_messages_per_second", c.MaxMessagesPerSecond, 1, most),
		within("max_buffered_events", c.MaxBufferedEvents, 1, most),
		within("max_frame_side", c.MaxFrameSide, 1, most),
		within("max_chunk_frames", c.MaxChunkFrames, 1, 1<<16),
	)
}

// policyFor returns the input policy that a model runs under.
func (c *Config) policyFor(info *model.Info) input.Policy {
	policy := cmp.Or(c.InputPolicy, info.InputPolicy, input.Aligned)
	_ = policy.UnmarshalText([]byte(policy)) // for its letter case; both have been validated
	return policy
}

func within[T int | int64 | float64 | time.Duration](name string, value, least, most T) error {
	if value > most {
		return fmt.Errorf("%s is %v; it must be at most %v", name, value, most)
	}
	if value >= least { // and so not NaN
		return nil
	}
	return fmt.Errorf("%s is %v; it must be at least %v", name, value, least)
}

func (c *Config) limits() host.Limits {
	return host.Limits{
		Load: c.LoadTimeout, Start: c.StartTimeout, Step: c.StepTimeout,
		MaxFrameSide: c.MaxFrameSide, MaxChunkFrames: c.MaxChunkFrames,
	}
}
