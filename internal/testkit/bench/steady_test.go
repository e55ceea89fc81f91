package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// encodingTransport encodes each frame that a session plays.
type encodingTransport struct {
	t       *testing.T
	encoder codec.Encoder
	frames  int
}

func (*encodingTransport) Send([]byte) {}
func (*encodingTransport) Close()      {}

func (e *encodingTransport) Play(frame session.Frame) bool {
	defer frame.Release()
	picture, err := frame.I420()
	if err == nil {
		_, err = e.encoder.Encode(picture, false)
	}
	if err != nil {
		e.t.Error(err)
	}
	e.frames++
	return true
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// chunkAllocations plays a real session, and counts what the process allocates for a chunk once it is warm.
func chunkAllocations(t *testing.T, frames int) (perChunk float64) {
	const warmChunks, chunks = 4, 10
	synctest.Test(t, func(t *testing.T) {
		options, config := pattern.DefaultOptions(), session.DefaultConfig()
		options.Size, options.FirstFrames, options.Frames = media.Size{Width: 64, Height: 48}, frames, frames
		config.SilenceTimeout, config.PerfLogEvery = time.Hour, 0
		drawn := must(pattern.New(options, clock.New(), rand.NewPCG(1, 1), pattern.Hooks{}))
		manager := must(session.NewManager(session.Options{Config: config, Model: drawn}))
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- manager.Run(ctx) }()
		transport := &encodingTransport{t: t, encoder: must(codec.NewH264(codec.Config{Width: 64, Height: 48, FPS: 16, Bitrate: 100_000}))}
		defer func() {
			stop()
			<-stopped
			transport.encoder.Close()
		}()
		if err := manager.WaitReady(ctx); err != nil {
			t.Fatal(err)
		}
		conn := must(manager.Admit(session.Request{Transport: transport}))
		conn.Opened()
		conn.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))

		play := func(chunks int) (allocations uint64, played int) {
			time.Sleep(options.FPS.Duration(int64(chunks * frames)))
			synctest.Wait()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return stats.Mallocs, transport.frames
		}
		warm, playedBefore := play(warmChunks)
		all, played := play(chunks)
		if played-playedBefore != chunks*frames {
			t.Fatalf("%d frames were encoded, want %d", played-playedBefore, chunks*frames)
		}
		perChunk = float64(all-warm) / chunks
	})
	return perChunk
}

// A step allocates its messages and its lists, so a frame's cost is what longer chunks add.
func TestAFrameAllocatesNothing(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes pools drop what they are given")
	}
	// A collection empties the pools, and each processor has one of its own.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const short, long = 12, 412
	few, many := chunkAllocations(t, short), chunkAllocations(t, long)
	perFrame := max(many-few, 0) / (long - short)
	if perFrame > 0.05 {
		t.Errorf("a frame allocates %.2f times: a chunk of %d makes %.1f allocations, and one of %d makes %.1f", perFrame, short, few, long, many)
	}
	if testing.Verbose() { // "make bench" reads this.
		fmt.Printf("BenchmarkSteady 1 %.3f allocs/frame %.1f allocs/chunk\n", perFrame, few)
	}
}
