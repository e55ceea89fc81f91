package rtc

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/transport/v5/vnet"

	"github.com/worldtick/worldtick/internal/stream/codec"
)

func TestAnOfferThatIsGivenUpWhileGatheringLeavesNothing(t *testing.T) {
	config := DefaultConfig()
	config.ICEServers, config.MaxSpectators = []string{"stun:10.0.0.99"}, 1 // nobody in the virtual network has that address
	virtually(t, config, Options{}, func(t *testing.T, r *rig) {
		playing, s := newSession(1), newSession(2)
		r.join(playing)
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := r.Answer(gone, Offer{SDP: sampleOffer}, s.admit); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		for range 2 { // The second needs the seat of the first.
			if _, _, err := r.Watch(gone, Offer{SDP: sampleOffer}, 1); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
			time.Sleep(3 * time.Second)
		}
		if !s.saw("lost") || r.Totals().FailedConnections != 0 {
			t.Errorf("the session saw %q, and the totals are %+v", s.events.all(), r.Totals())
		}
	})
}

func TestASpectatorThatNeverConnectsOrVanishesGivesUpItsSeat(t *testing.T) {
	config := DefaultConfig()
	config.MaxSpectators = 1
	virtually(t, config, Options{}, func(t *testing.T, r *rig) {
		r.join(newSession(1))
		_, _, err := r.Watch(t.Context(), Offer{SDP: sampleOffer}, 1)
		check(t, err)
		if time.Sleep(spectatorTimeout + time.Second); !strings.Contains(r.log.String(), "spectator_of=1") {
			t.Errorf("the log has %q", &r.log)
		}
		spectator := must(r.spectate(1).SCTP().Transport().ICETransport().GetSelectedCandidatePair()).Local
		drop := func(c vnet.Chunk) bool { return addrPort(c.SourceAddr()).Port() == spectator.Port }
		r.drop.Store(&drop)
		time.Sleep(disconnectedAfter + failedAfter + 5*time.Second)
		r.spectate(1)
	})
}

func TestAPlayerThatHasNotConnectedTakesNoFramesAndBoundedMessages(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		must(r.Answer(t.Context(), Offer{SDP: sampleOffer}, s.admit))
		s.Send(make([]byte, maxUnsent))
		if s.play(2); s.saw("lost") || s.held.Load() != 0 {
			t.Errorf("the session saw %q, and %d frames are held", s.events.all(), s.held.Load())
		}
		s.Send([]byte("x"))
		eventually(t, "the session is told", func() bool { return s.saw("lost") })
	})
}

func TestClosingTheChannelEndsTheConnection(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		time.Sleep(time.Second)
		check(t, c.channel.Close())
		time.Sleep(time.Second)
		if s.play(2); !s.saw("lost") || s.held.Load() != 0 || r.Totals().FramesEncoded != 0 {
			t.Errorf("the session saw %q, %d frames are held, and the totals are %+v", s.events.all(), s.held.Load(), r.Totals())
		}
	})
}

func TestNothingPassesAfterTheSessionHasHungUp(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		time.Sleep(time.Second)
		check(t, c.channel.SendText("late"))
		s.Send([]byte("closed"))
		s.Close()
		s.Transport.(*player).Fail(errors.New("no encoder"))
		time.Sleep(3 * time.Second)
		if events, got := s.events.all(), c.messages.all(); !slices.Equal(events, []string{"opened", "lost"}) || !slices.Equal(got, []string{"closed"}) {
			t.Errorf("the session saw %q, and the client %q", events, got)
		}
	})
}

func TestTheHangUpWaitsForTheEncoderAndForTheLastPacket(t *testing.T) {
	slow := func(c codec.Config) (codec.Encoder, error) { return slowEncoder{must(codec.NewH264(c))}, nil }
	virtually(t, DefaultConfig(), Options{NewEncoder: slow}, func(t *testing.T, r *rig) {
		s := newSession(1)
		c := r.join(s)
		s.playOne()
		time.Sleep(2 * time.Second) // for the first feedback
		s.playOne()
		s.Close()
		time.Sleep(time.Second + 15*time.Millisecond)
		early := s.saw("lost") // The frame has left, and nothing says that it has arrived.
		if time.Sleep(2 * time.Second); early || !s.saw("lost") || len(c.shown.all()) != 2 {
			t.Errorf("it hung up early: %v; the session saw %q, and %v was shown", early, s.events.all(), c.shown.all())
		}
	})
}
