package quality

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

const (
	// heardRate is Opus's, in samples a second.
	heardRate   = 48_000
	millisecond = timeline.TicksPerSecond / 1000
	// A codec needs settleTicks after a gap, and smears a beep's edge over smearTicks after it and aheadTicks before.
	settleTicks, smearTicks, aheadTicks = 60 * millisecond, 25 * millisecond, 6 * millisecond
	// edgeTicks is how far a beep's edge may lie from its frame's.
	edgeTicks = 13 * millisecond / 10
	// A tone may be off by levelError of its level. Noise may be noiseShare of the tones, or leastNoise.
	levelError, noiseShare, leastNoise = 0.08, 0.07, 0.003
	// One click may spoil clickPackets.
	clickPackets = 2
	// firstSoundWait allows for the sender reports that place sound on the frames' clock.
	firstSoundWait = 2500 * time.Millisecond
)

// ear compares what a player hears with the tones that the pattern made.
type ear struct {
	// passage is the latest frames that were played with no gap or cut between them.
	passage   []voiced
	passageAt time.Duration
	// All sound from heardFrom to heardUntil has come.
	heardFrom, heardUntil uint32
	heardAt               time.Duration
	// clicks is how many packets may yet be spoilt. One click puts right a stall of up to
	// a millisecond, some time after it, or a chunk that rounding has left a sample short.
	clicks int
}

type voiced struct {
	pattern.Stamp
	rtp uint32
}

func ticksAfter(a, b uint32) int { return int(int32(a - b)) }

func (v *viewer) frameTicks() float64 { return timeline.TicksPerSecond / v.fps }

func (v *viewer) expectSound(rtp uint32) {
	if !v.hears || v.watching {
		return
	}
	stamp, isPattern := v.audit.Stamp(v.session, rtp)
	if !isPattern {
		return
	}
	if count := len(v.passage); count > 0 {
		last := v.passage[count-1]
		late := float64(ticksAfter(rtp, last.rtp)) - v.frameTicks()
		if last.Rollout != stamp.Rollout || last.Frame+1 != stamp.Frame || late >= 1 {
			v.passage = nil
		}
		if late >= 1 && late < 2*millisecond {
			v.clicks += clickPackets
		}
	}
	if len(v.passage) == 0 {
		v.passageAt = v.loop.Now()
		if info := v.audit.Info(); int64(info.Audio.Rate)*info.Rate.Den%info.Rate.Num != 0 {
			v.clicks += clickPackets
		}
	}
	v.passage = append(v.passage[max(0, len(v.passage)-int(5*v.fps)):], voiced{stamp, rtp})
}

// beepsAt reports whether all the frames of a span beep, and whether any does. It is not known beyond the passage.
func (v *viewer) beepsAt(from uint32, ticks int) (all, some, known bool) {
	first, found := slices.BinarySearchFunc(v.passage, from, func(f voiced, at uint32) int { return ticksAfter(f.rtp, at) })
	if !found {
		first--
	}
	if all = true; first < 0 {
		return false, false, false
	}
	for _, f := range v.passage[first:] {
		all, some = all && f.Beep, some || f.Beep
		if float64(ticksAfter(f.rtp, from))+v.frameTicks() >= float64(ticks) {
			return all, some, true
		}
	}
	return false, false, false
}

func (v *viewer) hear(from uint32, samples []float32) {
	v.film.hear(v, from, samples)
	v.checkSkippedSound(from)
	ticks, clean := len(samples)*timeline.TicksPerSecond/heardRate, new(v.path()).cleanSince(0)
	if gap := ticksAfter(from, v.heardUntil); v.heardAt == 0 || max(gap, -gap) > 4 {
		if _, _, unbroken := v.beepsAt(v.heardUntil-settleTicks, gap+2*settleTicks); unbroken && clean && v.heardAt > 0 {
			v.broke(Sound, "heard a gap of %d ms in sound that the model made whole", gap/millisecond)
		}
		v.heardFrom = from
	}
	v.heardUntil, v.heardAt = from+uint32(ticks), v.loop.Now()
	if _, _, settled := v.beepsAt(from-settleTicks, settleTicks); !settled || !clean || ticksAfter(from, v.heardFrom) < settleTicks {
		return
	}
	switch all, some, known := v.beepsAt(from-smearTicks, smearTicks+ticks+aheadTicks); {
	case all:
		v.checkTones(samples, pattern.BeepLevel)
	case known && !some:
		v.checkTones(samples, 0)
	default:
		v.checkEdges(from, samples)
	}
}

// checkTones holds steady sound to the pitch and level of each tone, with little else in it.
func (v *viewer) checkTones(samples []float32, beep float64) {
	markTones.Hit()
	fault := ""
	noise, tones := power(samples), 0.0
	for tone := range 1 + v.hummed {
		pitch, level := pattern.BeepPitch, beep
		if tone > 0 {
			pitch, level = pattern.HumPitch(tone-1), pattern.HumLevel/float64(v.hummed) // the channels are mixed
		}
		got := levelOf(samples, pitch)
		if noise, tones = noise-got*got/2, tones+level*level/2; math.Abs(got-level) > levelError*max(level, beep/4)+leastNoise {
			fault = fmt.Sprintf("%d Hz at a level of %.3f, and the model made %.3f", pitch, got, level)
		}
	}
	if noise = math.Sqrt(max(noise, 0)); noise > noiseShare*math.Sqrt(tones)+leastNoise {
		fault = fmt.Sprintf("noise of %.3f beside tones of %.3f", noise, math.Sqrt(tones))
	}
	if fault != "" {
		if v.clicks--; v.clicks < 0 {
			v.broke(Sound, "heard %s", fault)
		}
	}
}

// checkEdges holds each millisecond to its frame's beep, or its lack of one.
func (v *viewer) checkEdges(from uint32, samples []float32) {
	const block = heardRate / 1000
	for ; len(samples) >= block; from, samples = from+millisecond, samples[block:] {
		all, some, known := v.beepsAt(from-edgeTicks, millisecond+2*edgeTicks)
		if loud := levelOf(samples[:block], pattern.BeepPitch) > pattern.BeepLevel/2; known && all == some && loud != all {
			v.broke(Sound, "heard a beep begin or end over a millisecond from its frame, at RTP time %d", from)
		}
	}
}

func (v *viewer) sweepSound(p *path) {
	if len(v.passage) <= int(3*v.fps) || !p.cleanSince(0) || v.quirky || v.feed.player != v {
		return
	}
	if silent := min(v.loop.Now(), v.playedAt) - max(v.heardAt, v.passageAt); silent > firstSoundWait+v.allowedDelay(p) {
		v.broke(Sound, "has heard nothing of the last %v of sound that was played", silent)
	}
}

// Every tone of the pattern has a whole number of cycles in turn.
var turn = func() (turn [heardRate / 500]complex128) {
	for i := range turn {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(turn)))
		turn[i] = complex(cos, sin)
	}
	return turn
}()

// levelOf returns the amplitude of one pitch, whatever its phase.
func levelOf(samples []float32, pitch int) float64 {
	var sum complex128
	step := pitch * len(turn) / heardRate
	for i, sample := range samples {
		sum += turn[i*step%len(turn)] * complex(float64(sample), 0)
	}
	return 2 * math.Hypot(real(sum), imag(sum)) / float64(len(samples))
}

func power(samples []float32) (mean float64) {
	for _, sample := range samples {
		mean += float64(sample * sample)
	}
	return mean / float64(len(samples))
}
