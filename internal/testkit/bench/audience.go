package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/worldtick/worldtick/internal/testkit/live"
)

const patternModel = "--model pattern --model-opt size=832x480"

func startServer(ctx context.Context, flags string, worker ...string) (*live.Server, error) {
	return live.Serve(ctx, "bin/worldtick", append(strings.Fields(flags), worker...)...)
}

// load is what some number of sessions cost, and how they played.
type load struct {
	sessions int
	// cpu is the server's percent of a core, and megabits the mean bitrate of a stream.
	cpu, memoryMB, megabits float64
	slowestFPS              float64
	longestGap              time.Duration
}

// smooth reports whether every player got 97% of the frames, with no gap over a quarter of a second.
func (l load) smooth(fps float64) bool {
	return l.slowestFPS >= 0.968*fps && l.longestGap <= 250*time.Millisecond
}

func (l load) cost() string { return fmt.Sprintf("%.1f%% of a core, %.0f MB", l.cpu, l.memoryMB) }

// audience is a server and its players so far.
type audience struct {
	server  *live.Server
	process procfs.Proc
	players []*live.Player
	// Bitrates climb for settle after a player joins.
	settle, watch time.Duration
}

func (b *bench) newAudience(ctx context.Context, flags string, worker ...string) (*audience, error) {
	server, err := startServer(ctx, flags+" --perf-log-every 0", worker...)
	if err != nil {
		return nil, err
	}
	process, err := procfs.NewProc(server.PID())
	if err != nil {
		server.Kill()
		return nil, missing("Linux's /proc")
	}
	return &audience{server: server, process: process, settle: b.watch * 2 / 3, watch: b.watch}, nil
}

func (a *audience) leave() {
	for _, player := range a.players {
		player.Close()
	}
	a.server.Kill()
}

// measure brings the players up to count, and watches them.
func (a *audience) measure(ctx context.Context, count int) (load, error) {
	for len(a.players) < count {
		player, err := a.server.Connect(ctx)
		if err != nil {
			return load{}, fmt.Errorf("player %d: %w", len(a.players)+1, err)
		}
		a.players = append(a.players, player)
		if err := player.Send(`{"type":"action","event":"keydown","key":"w"}`); err != nil {
			return load{}, err
		}
		// Players do not come at one instant, so their frames are not due at one.
		time.Sleep(290 * time.Millisecond)
	}
	if err := live.Pause(ctx, a.settle); err != nil {
		return load{}, err
	}
	before, err := a.process.Stat()
	if err != nil {
		return load{}, err
	}
	began := a.beginWatching()
	if err := live.Pause(ctx, a.watch); err != nil {
		return load{}, err
	}
	after, err := a.process.Stat()
	l := loadOf(a.players, began)
	l.cpu, l.memoryMB = 100*(after.CPUTime()-before.CPUTime())/time.Since(began).Seconds(), float64(after.ResidentMemory()>>20)
	return l, err
}

func (a *audience) beginWatching() time.Time {
	for _, player := range a.players {
		player.Take()
	}
	return time.Now()
}

func loadOf(players []*live.Player, began time.Time) load {
	l, seconds := load{sessions: len(players), slowestFPS: math.Inf(1)}, time.Since(began).Seconds()
	for _, player := range players {
		seen := player.Take()
		l.slowestFPS, l.longestGap = min(l.slowestFPS, float64(seen.Frames)/seconds), max(l.longestGap, seen.LongestGap)
		l.megabits += float64(seen.Bytes) * 8 / 1e6 / seconds / float64(len(players))
	}
	return l
}
