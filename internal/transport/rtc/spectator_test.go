package rtc

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pion/transport/v5/vnet"
	"github.com/pion/webrtc/v4"
)

func TestSpectatorsShareOneEncodeThroughAResume(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(7)
		first := r.join(s)
		s.play(16)
		a := r.spectate(7)
		b := r.spectate(0)
		s.play(16)
		check(t, first.Close())
		eventually(t, "the player is lost", func() bool { return s.saw("lost") })
		second := r.join(s)
		s.play(16)
		s.Close()
		close(s.done)
		eventually(t, "spectators are sent away", func() bool { return a.ConnectionState() == webrtc.PeerConnectionStateClosed })
		want := numbers(17, 48)
		if !slices.Equal(a.shown.all(), want) || !slices.Equal(b.shown.all(), want) || !slices.Equal(second.shown.all(), numbers(33, 48)) {
			t.Errorf("spectators saw %v and %v, and the player %v", a.shown.all(), b.shown.all(), second.shown.all())
		}
		if encoded := r.Totals().FramesEncoded; encoded != 48 {
			t.Errorf("encoded %d frames", encoded)
		}
	})
}

func TestSeatsAreBoundedAndComeBack(t *testing.T) {
	config := DefaultConfig()
	config.MaxSpectators = 1
	virtually(t, config, Options{}, func(t *testing.T, r *rig) {
		offer := Offer{SDP: r.newClient().offer()}
		expect := func(session int, want error) string {
			t.Helper()
			_, id, err := r.Watch(t.Context(), offer, session)
			if !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
			return id
		}
		expect(0, ErrNoSession)
		r.join(newSession(1))
		expect(2, ErrNoSession)
		id := expect(1, nil)
		expect(1, ErrTooManySpectators)
		if !r.StopWatching(id) || r.StopWatching(id) {
			t.Error("an id works exactly once")
		}
		expect(1, nil)
		time.Sleep(spectatorTimeout + time.Second)
		expect(1, nil)
	})
}

func TestAStuckOrDemandingSpectatorHarmsNobody(t *testing.T) {
	virtually(t, DefaultConfig(), Options{}, func(t *testing.T, r *rig) {
		s := newSession(1)
		player := r.join(s)
		stuck := r.spectate(1)
		demanding := r.spectate(1)
		s.play(16)
		port := must(stuck.SCTP().Transport().ICETransport().GetSelectedCandidatePair()).Local.Port
		toStuck := func(c vnet.Chunk) bool { return addrPort(c.DestinationAddr()).Port() == port && c.UserData()[0] >= 128 }
		r.drop.Store(&toStuck)
		for range 20 * 16 {
			demanding.askForKeyframe()
			s.play(1)
		}
		if shown, keyframes := player.shown.all(), player.keyframes.all(); !slices.Equal(shown, numbers(1, 21*16)) || len(keyframes) > 4 {
			t.Errorf("the player saw %d frames, with keyframes at %v", len(shown), keyframes)
		}
		r.drop.Store(nil)
		s.play(4 * 16)
		if shown := stuck.shown.all(); shown[len(shown)-1] != 25*16 {
			t.Errorf("the spectator did not recover: %v", shown)
		}
	})
}
