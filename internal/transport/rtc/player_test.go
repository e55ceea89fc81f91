package rtc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/transport/v5/vnet"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

func TestEveryFrameAndMessageArrivesBeforeTheHangUp(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		s.play(40)
		check(t, c.channel.SendText("hello"))
		eventually(t, "the message arrives", func() bool { return s.saw("hello") })
		if stats, ok := r.Link(1); !ok || stats.RTT < 39*time.Millisecond || stats.RTT > 45*time.Millisecond || stats.Bitrate == 0 {
			t.Errorf("on a 40 ms round trip, got %+v", stats)
		}
		s.playOne()
		for i := range 100 {
			s.Send(fmt.Appendf(nil, "%1000d", i))
		}
		s.Close()
		close(s.done)
		eventually(t, "the server hangs up", func() bool { return c.ConnectionState() == webrtc.PeerConnectionStateClosed })
		if shown := c.shown.all(); !slices.Equal(shown, numbers(1, 41)) || len(c.messages.all()) != 100 || s.held.Load() != 0 {
			t.Errorf("showed %v, got %d messages, and %d frames are held", shown, len(c.messages.all()), s.held.Load())
		}
		if events := s.events.all(); !slices.Equal(events, []string{"opened", "hello", "lost"}) || r.log.String() != "" {
			t.Errorf("events %q, log %s", events, &r.log)
		}
	})
}

func TestAnOversizedMessageReachesTheSession(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s, large := newSession(1), strings.Repeat("x", 300_000)
		c := r.join(s)
		time.Sleep(time.Second)
		check(t, c.channel.SendText(large))
		eventually(t, "it arrives", func() bool { return s.saw(large) })
	})
}

func TestARefusalComesBackUnchanged(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		full := errors.New("full")
		offer := Offer{SDP: r.newClient().withChannel().offer()}
		if _, err := r.Answer(t.Context(), offer, func(session.Transport) (Session, error) { return nil, full }); !errors.Is(err, full) {
			t.Error(err)
		}
		r.Close()
		if _, err := r.Answer(t.Context(), offer, newSession(1).admit); !errors.Is(err, ErrClosed) {
			t.Error(err)
		}
	})
}

type slowEncoder struct{ codec.Encoder }

func (e slowEncoder) Encode(picture *media.I420, keyframe bool) (codec.Frame, error) {
	time.Sleep(time.Second)
	return e.Encoder.Encode(picture, keyframe)
}

func TestASlowEncoderKeepsTheTwoNewestFrames(t *testing.T) {
	slow := func(c codec.Config) (codec.Encoder, error) { return slowEncoder{must(codec.NewH264(c))}, nil }
	virtually(t, DefaultConfig(), Options{NewEncoder: slow}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		s.play(10)
		time.Sleep(4 * time.Second)
		if shown := c.shown.all(); !slices.Equal(shown, []int{1, 9, 10}) || s.held.Load() != 0 || r.Totals().FramesDropped != 7 {
			t.Errorf("showed %v, with %d held and %+v", shown, s.held.Load(), r.Totals())
		}
		if link, _ := r.Link(1); link.EncodeTime != time.Second {
			t.Errorf("the mean time to encode is %v", link.EncodeTime)
		}
	})
}

func TestAFrameThatCannotBeEncodedIsExplained(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		s.play(2)
		s.size = media.Size{Width: 96, Height: 32}
		s.play(2)
		s.size = media.Size{Width: 4098, Height: 2}
		s.play(4)
		eventually(t, "the session is told", func() bool { return s.saw("lost") })
		if got := c.messages.all(); len(got) != 1 || !strings.Contains(got[0], "4098x2") || !slices.Equal(c.shown.all(), numbers(1, 4)) {
			t.Errorf("messages %q, frames %v", got, c.shown.all())
		}
	})
}

func TestKeyframesArePromptAndRateLimited(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		s.play(32)
		check(t, c.WriteRTCP([]rtcp.Packet{&rtcp.FullIntraRequest{MediaSSRC: c.ssrc.Load(), FIR: []rtcp.FIREntry{{SSRC: c.ssrc.Load()}}}}))
		s.play(16)
		for range 32 {
			for range 10 {
				c.askForKeyframe()
			}
			s.play(1)
		}
		s.play(32)
		if got := c.keyframes.all(); !slices.Equal(got, []int{1, 34, 50, 58, 66, 74, 82}) {
			t.Errorf("keyframes at %v", got)
		}
	})
}

func TestFramesAreDroppedBeforeEncodingDuringAnOutage(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		r.join(s)
		s.play(32)
		all := func(vnet.Chunk) bool { return true }
		r.drop.Store(&all)
		s.play(48)
		during := r.Totals()
		r.drop.Store(nil)
		s.play(48)
		if after := r.Totals(); during.FramesEncoded > 32+8 || after.FramesEncoded < during.FramesEncoded+36 || after.Retransmissions == 0 {
			t.Errorf("%+v during the outage, and %+v after", during, after)
		}
	})
}

func TestAPlayerThatDoesNotReadIsDropped(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		r.join(s)
		all := func(vnet.Chunk) bool { return true }
		r.drop.Store(&all)
		for range 100 {
			s.Send(make([]byte, 60_000))
			time.Sleep(time.Millisecond)
		}
		if !s.saw("lost") {
			t.Error("6 MB are waiting")
		}
	})
}

// The bubble fails the test if a goroutine is left.
func TestClosingAtAnyMomentOfTheHandshakeLeavesNothing(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		for i := range 60 {
			s, c := newSession(i+1), r.newClient().withChannel()
			c.accept(t, must(r.Answer(t.Context(), Offer{SDP: c.offer()}, s.admit)))
			time.Sleep(time.Duration(i/2) * 20 * time.Millisecond)
			if i%2 == 0 {
				check(t, c.Close())
				time.Sleep(100 * time.Millisecond)
			}
			s.Close()
			close(s.done)
			eventually(t, "the connection ends", func() bool { return s.saw("lost") })
		}
	})
}

func TestAFailureIsLoggedWithItsCause(t *testing.T) {
	fromServer := func(c vnet.Chunk) bool { return strings.HasPrefix(c.SourceAddr().String(), "10.0.0.1:") }
	for want, drop := range map[string]func(vnet.Chunk) bool{
		"No packet came":     func(vnet.Chunk) bool { return true },
		"replies do not":     fromServer,
		"DTLS handshake did": func(c vnet.Chunk) bool { return len(c.UserData()) > 400 },
		"no data channel":    func(c vnet.Chunk) bool { return c.UserData()[0] == 23 },
	} {
		virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
			r.drop.Store(&drop)
			s, c := newSession(1), r.newClient().withChannel()
			c.accept(t, must(r.Answer(t.Context(), Offer{SDP: c.offer()}, s.admit)))
			time.Sleep(15 * time.Second)
			s.Close()
			eventually(t, "the connection ends", func() bool { return s.saw("lost") })
			if !strings.Contains(r.log.String(), want) || r.Totals().FailedConnections != 1 {
				t.Errorf("want %q in %s", want, &r.log)
			}
		})
	}
}

func TestAClientThatOffersNoAudioStillPlays(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		r.info.Audio.Rate, r.info.Audio.Channels = 8000, 1
		s := newSession(1)
		c := r.join(s)
		if s.play(10); !slices.Equal(c.shown.all(), numbers(1, 10)) {
			t.Errorf("shown: %v", c.shown.all())
		}
	})
}
