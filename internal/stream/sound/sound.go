// Package sound turns a model's samples into Opus packets that are timed by the
// video's clock, with the libopus that pion/mediadevices bundles.
package sound

import (
	"fmt"
	"math"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

const (
	// Rate is Opus's, in samples a second.
	Rate = 48_000
	// PacketSamples is the length of a packet, 20 ms.
	PacketSamples = Rate / 50
	// PacketTicks is the same on the clock of the frames.
	PacketTicks = timeline.TicksPerSecond / 50

	// The bitrate is fullBitrate and as much again for each channel, unless it is limited.
	leastBitrate, fullBitrate = 16_000, 32_000
	// slack, in ticks, is how far samples may lie from their place, which rounding alone never reaches.
	slack = timeline.TicksPerSecond / 1000
	// A gap up to maxFilled is filled with silence. After a longer one the timestamps
	// jump, since late packets would teach the receiver to hold all sound back.
	maxFilled = PacketTicks / 2
	// grid is the fewest ticks that are a whole number of samples.
	grid = 15
)

// Packet is a piece of sound. Data is valid during the call that hands it over.
type Packet struct {
	// Ticks is when its first sample plays, on the clock of the frames.
	Ticks int64
	Data  []byte
	// Resumes marks the first packet, and the first after a gap.
	Resumes bool
}

// Samples returns a time in ticks as samples at Rate.
func Samples(ticks int64) int64 { return ticks * Rate / timeline.TicksPerSecond }

// Encoder places samples by the times that they are given, not by their count,
// so sound cannot drift from the picture. It serves one goroutine at a time.
type Encoder struct {
	format    model.Audio
	opus      *opusEncoder
	resampler *resampler
	// delay is the codec's, in ticks.
	delay int64

	// A run of unbroken sound began at origin, and has taken so many samples and made so many packets.
	running                bool
	origin, taken, packets int64
	clean, pending         []float32
}

// NewEncoder returns an Encoder, which must be closed.
func NewEncoder(format model.Audio, use Use) (*Encoder, error) {
	if format.Rate < 1 || format.Channels < 1 || format.Channels > 2 {
		return nil, fmt.Errorf("cannot encode sound of %d channels at %d Hz", format.Channels, format.Rate)
	}
	opus, err := newOpusEncoder(format.Channels, use)
	if err != nil {
		return nil, err
	}
	e := &Encoder{format: format, opus: opus, resampler: newResampler(format.Rate, format.Channels)}
	e.delay = int64(opus.lookahead()) * timeline.TicksPerSecond / Rate
	e.LimitBitrate(math.MaxInt)
	return e, nil
}

// LimitBitrate lowers the bits a second, as far as sound stays usable, or lifts an earlier limit.
func (e *Encoder) LimitBitrate(limit int) {
	e.opus.setBitrate(min(max(limit, leastBitrate), fullBitrate*(1+e.format.Channels)))
}

// Write takes interleaved samples that begin at a time, and emits the packets
// that they complete. Samples for a time that already has sound are dropped.
func (e *Encoder) Write(ticks int64, samples []float32, emit func(Packet)) error {
	channels := e.format.Channels
	gap := ticks - e.end()
	e.clean = e.clean[:0]
	switch {
	case !e.running || gap > maxFilled:
		// The unfinished packet's time has passed.
		e.running, e.origin, e.taken, e.packets, e.pending = true, ticks-ticks%grid, 0, 0, e.pending[:0]
		e.resampler.reset()
		e.opus.reset()
	case gap > slack:
		e.clean = append(e.clean, make([]float32, e.count(gap)*channels)...)
	case gap < -slack:
		samples = samples[min(e.count(-gap)*channels, len(samples)):]
	}
	for _, sample := range samples[:len(samples)/channels*channels] {
		if math.IsNaN(float64(sample)) {
			sample = 0 // one would stay in the filters for ever
		}
		e.clean = append(e.clean, min(max(sample, -1), 1))
	}
	e.taken += int64(len(e.clean) / channels)
	e.pending = e.resampler.convert(e.pending, e.clean)
	return e.emitWhole(emit)
}

// Fill adds silence up to a time, from the samples so far or else from time 0, so that the timestamps never jump.
func (e *Encoder) Fill(ticks int64, emit func(Packet)) error {
	err := e.Write(e.end(), nil, emit)
	for err == nil && ticks-e.end() > maxFilled {
		err = e.Write(e.end()+maxFilled, nil, emit)
	}
	if err == nil && ticks > e.end() {
		err = e.Write(ticks, nil, emit)
	}
	return err
}

// Flush adds silence until every sample so far is in a packet.
func (e *Encoder) Flush(emit func(Packet)) error {
	for end := e.end(); e.running && e.nextPacket() < end; {
		if err := e.Write(e.end(), make([]float32, e.count(PacketTicks)*e.format.Channels), emit); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) emitWhole(emit func(Packet)) error {
	size, rest := PacketSamples*e.format.Channels, e.pending
	for ; len(rest) >= size; rest = rest[size:] {
		data, err := e.opus.encode(rest[:size])
		if err != nil {
			return err
		}
		emit(Packet{Ticks: e.nextPacket(), Data: data, Resumes: e.packets == 0})
		e.packets++
	}
	e.pending = append(e.pending[:0], rest...)
	return nil
}

// end returns the time that follows the samples taken.
func (e *Encoder) end() int64 {
	return e.origin + e.taken*timeline.TicksPerSecond/int64(e.format.Rate)
}

func (e *Encoder) nextPacket() int64 { return e.origin + e.packets*PacketTicks - e.delay }

// count returns how many of the model's samples last so many ticks.
func (e *Encoder) count(ticks int64) int {
	return int(ticks * int64(e.format.Rate) / timeline.TicksPerSecond)
}

// Close may be called twice.
func (e *Encoder) Close() { e.opus.close() }
