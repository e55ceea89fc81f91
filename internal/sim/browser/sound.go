package browser

import (
	"math"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

// catchUpEvery is how often a speaker drops the delay that no packet has needed.
const catchUpEvery = time.Second

// roundingTicks is how far a new sender report may move the sound, which is no gap.
const roundingTicks = 4

// speaker decodes Opus and plays it as early as the packets' arrivals allow. A
// real browser keeps a margin on top, and its sound card adds more.
type speaker struct {
	page    Page
	decoder *sound.Decoder
	// The latest packet, its time to play, and the least that any has waited since `caughtUp`.
	ticks               uint32
	at, slack, caughtUp time.Duration
}

// play takes a packet whose time on the frames' clock is known.
func (s *speaker) play(arrived time.Duration, ticks uint32, packet []byte) (err error) {
	gap := time.Duration(int32(ticks-s.ticks)) * time.Second / timeline.TicksPerSecond
	if s.decoder == nil {
		if s.decoder, err = sound.NewDecoder(); err != nil {
			return err
		}
		s.at, s.caughtUp, gap = arrived, arrived, 0
	} else if gap <= 0 {
		return nil // its turn has passed
	} else if ticks-s.ticks > sound.PacketTicks+roundingTicks {
		s.decoder.Reset()
	}
	s.ticks, s.at = ticks, max(s.at+gap, arrived)
	if s.slack = min(s.slack, s.at-arrived); arrived > s.caughtUp+catchUpEvery {
		s.at, s.slack, s.caughtUp = s.at-s.slack, math.MaxInt64, arrived
	}
	samples, err := s.decoder.Decode(packet)
	if err == nil {
		s.page.Hear(ticks, s.at, samples, sound.Rate)
	}
	return err
}

func (s *speaker) close() {
	if s.decoder != nil {
		s.decoder.Close()
	}
}

// soundTrack puts RTP sound on the frames' clock by the two tracks' sender reports. It lives on the loop.
type soundTrack struct {
	speaker
	video, audio *rtcp.SenderReport
	// early are packets that came before the reports.
	early []earlyPacket
}

type earlyPacket struct {
	*rtp.Packet
	arrived time.Duration
}

func (t *soundTrack) receive(packet *rtp.Packet, now time.Duration) {
	if t.early = append(t.early, earlyPacket{packet, now}); t.video == nil || t.audio == nil {
		return
	}
	between := time.Duration(int64(t.audio.NTPTime-t.video.NTPTime) >> 16 * int64(time.Second) >> 16)
	for _, p := range t.early {
		since := int64(int32(p.Timestamp-t.audio.RTPTime)) * timeline.TicksPerSecond / sound.Rate
		ticks := t.video.RTPTime + uint32(timeline.Ticks(between)+since)
		if err := t.play(p.arrived, ticks, p.Payload); err != nil {
			t.page.Undecodable(ticks, err)
		}
	}
	t.early = t.early[:0]
}
