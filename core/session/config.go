package session

import (
	"time"

	"github.com/worldtick/worldtick/core/input"
)

// Config holds the rules that an operator can set. Start from DefaultConfig.
type Config struct {
	MaxSessions int `yaml:"max_sessions"`
	// MaxWaiting is the length of the line for a place.
	MaxWaiting  int          `yaml:"max_waiting"`
	InputPolicy input.Policy `yaml:"input_policy"`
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
	return Config{
		MaxSessions:          1,
		InputPolicy:          input.Aligned,
		PlayoutMargin:        1.1,
		ConnectTimeout:       15 * time.Second,
		SilenceTimeout:       10 * time.Second,
		MaxStepFailures:      3,
		PerfLogEvery:         5,
		WarmupChunks:         -1,
		LoadTimeout:          30 * time.Minute,
		StartTimeout:         2 * time.Minute,
		StepTimeout:          30 * time.Second,
		MaxMessageBytes:      64 << 10,
		MaxMessagesPerSecond: 1000,
		MaxBufferedEvents:    1024,
		MaxFrameSide:         4096,
		MaxChunkFrames:       1024,
	}
}
