package sound

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/worldtick/worldtick/core/model"
)

func tone(format model.Audio, hertz float64, count int) []float32 {
	samples := make([]float32, count*format.Channels)
	for i := range samples {
		samples[i] = float32(0.5 * math.Sin(2*math.Pi*hertz*float64(i/format.Channels)/float64(format.Rate)))
	}
	return samples
}

func BenchmarkASecondOfStereo(b *testing.B) {
	for _, rate := range []int{48000, 44100} {
		b.Run(fmt.Sprint(rate), func(b *testing.B) {
			format := model.Audio{Rate: rate, Channels: 2}
			encoder, _ := NewEncoder(format, Live)
			defer encoder.Close()
			for samples := tone(format, 1000, rate); b.Loop(); {
				_ = encoder.Write(encoder.end(), samples, func(Packet) {})
			}
		})
	}
}

func TestResamplingKeepsTonesAndDropsWhatWouldAlias(t *testing.T) {
	for _, rate := range []int{8000, 11025, 16000, 22050, 37801, 44100, 96000, 192000} {
		r, format := newResampler(rate, 2), model.Audio{Rate: rate, Channels: 2}
		in := tone(format, 1000, rate/10)
		out := r.convert(r.convert(nil, in[:202]), in[202:])
		want := tone(model.Audio{Rate: Rate, Channels: 2}, 1000, Rate/10)
		if len(out) < len(want)*9/10 {
			t.Fatalf("%d Hz gave %d samples", rate, len(out))
		}
		for i := 400; i < len(out); i++ {
			if math.Abs(float64(out[i]-want[i])) > 0.002 {
				t.Fatalf("from %d Hz, sample %d is %v, want %v", rate, i, out[i], want[i])
			}
		}
	}
	for _, sample := range newResampler(96000, 1).convert(nil, tone(model.Audio{Rate: 96000, Channels: 1}, 30000, 9600))[200:] {
		if math.Abs(float64(sample)) > 0.002 {
			t.Fatalf("30 kHz came through as %v", sample)
		}
	}
}

// A second of frames ends in a stall of no whole number of packets, and has a beep on its tenth frame.
func TestBeepsStayOnTheirFramesThroughStallsAndBadSamples(t *testing.T) {
	for _, format := range []model.Audio{{Rate: 48000, Channels: 1}, {Rate: 44100, Channels: 2}, {Rate: 8000, Channels: 1}} {
		encoder, err := NewEncoder(format, Live)
		decoder, decoderErr := NewDecoder()
		if err != nil || decoderErr != nil {
			t.Fatal(err, decoderErr)
		}
		defer encoder.Close()
		defer decoder.Close()
		var played, heard []int64
		loud, latest := int64(-1e9), int64(math.MinInt64)
		listen := func(packet Packet) {
			samples, err := decoder.Decode(packet.Data)
			if err != nil || packet.Ticks < latest+PacketTicks {
				t.Fatalf("a packet at %d after one at %d, error %v", packet.Ticks, latest, err)
			}
			latest = packet.Ticks
			for i, sample := range samples {
				if at := packet.Ticks + int64(i)*15/8; sample > 0.2 {
					if at > loud+9000 {
						heard = append(heard, at)
					}
					loud = at
				}
			}
		}
		ticks := int64(math.MaxUint32 - 200_000)
		for frame := range 30 * 6 {
			count := (frame+1)*format.Rate/30 - frame*format.Rate/30
			samples := make([]float32, count*format.Channels)
			switch frame % 30 {
			case 0:
				ticks += int64(frame) * 37
			case 3:
				samples[0] = float32(math.NaN())
			case 10:
				samples, played = tone(format, 1000, count), append(played, ticks)
			}
			if err := encoder.Write(ticks, samples, listen); err != nil {
				t.Fatal(err)
			}
			ticks += 3000
		}
		if len(heard) != len(played) {
			t.Fatalf("%+v: heard beeps at %v, played at %v", format, heard, played)
		}
		for i := range heard {
			if off := heard[i] - played[i]; off < -90 || off > 90 {
				t.Errorf("%+v: beep %d is %d ticks off", format, i, off)
			}
		}
	}
}

func TestAStallLeavesNoLatePacketAndNoClick(t *testing.T) {
	format := model.Audio{Rate: Rate, Channels: 1}
	for _, stall := range []int64{1000, 3000, 90_000} {
		encoder, _ := NewEncoder(format, Live)
		decoder, _ := NewDecoder()
		defer encoder.Close()
		defer decoder.Close()
		_ = encoder.Write(0, tone(format, 1000, 2800), func(Packet) {})
		resumed := 5250 + stall
		_ = encoder.Write(resumed, make([]float32, 2800), func(packet Packet) {
			samples, _ := decoder.Decode(packet.Data)
			if loudest := slices.Max(samples); packet.Ticks < resumed-300 || loudest > 0.01 {
				t.Errorf("after %d ticks, a packet is %d early and as loud as %v", stall, resumed-packet.Ticks, loudest)
			}
		})
	}
}
