package stream

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol"
)

func TestAFailureToEncodeEndsOnlyThatConnection(t *testing.T) {
	for name, conversion := range map[string]error{"opening": nil, "encoding": nil, "converting": errBroken} {
		virtually(t, func(r *rig) {
			s, player := r.start(1)
			r.failsToOpen, r.failsToWrite = name == "opening", name == "encoding"
			r.push(s, 0, conversion)
			r.failsToOpen, r.failsToWrite = false, false
			if r.play(s, 1, 2); !errors.Is(player.failure, errBroken) || player.frames != "" || r.open.Load() != 0 {
				t.Errorf("%s: the player was told %v and sent %q, with %d encoders open", name, player.failure, player.frames, r.open.Load())
			}
			_, next := r.start(1)
			if r.play(s, 2, 4); next.frames != "2K 3 " {
				t.Errorf("%s: the next player got %q", name, next.frames)
			}
		})
	}
}

func TestSoundThatCannotBeEncodedIsAFailure(t *testing.T) {
	virtually(t, func(r *rig) {
		r.info.Audio = model.Audio{Rate: 8000, Channels: 3}
		s, player := r.start(1)
		if r.play(s, 0, 1); player.failure == nil {
			t.Error("three channels were taken")
		}
	})
}

func TestASlowEncoderDropsPicturesAndKeepsTheirSound(t *testing.T) {
	virtually(t, func(r *rig) {
		r.info.Audio, r.encodeTime = model.Audio{Rate: 8000, Channels: 1}, time.Second
		s, player := r.start(1)
		listener := &screen{lossless: true}
		s.AddSpectator(listener)
		if r.push(s, 0, nil); s.Idle(player) || !s.Idle(&screen{}) {
			t.Error("a frame in the encoder must keep its own player waiting, and no other")
		}
		for number := 1; number < 40; number++ {
			r.push(s, number, nil)
		}
		time.Sleep(4 * time.Second)
		synctest.Wait()
		// The queue holds two, and the first of those carries the sound of 32 more.
		if heard := listener.sounds; player.frames != "0K 38 39 " || len(heard) != 35 || heard[1] != 6 || !slices.IsSorted(heard) || !s.Idle(player) {
			t.Errorf("showed %q, and heard %v", player.frames, heard)
		}
		stats, _ := r.Link(1)
		if totals := r.Totals(); totals != (Totals{FramesEncoded: 3, FramesDropped: 37, Keyframes: 1}) || stats.EncodeTime != time.Second || listener.soundBytes != 35*4*800 {
			t.Errorf("%+v, %+v, and %d bytes of samples", totals, stats, listener.soundBytes)
		}
	})
}

func TestACongestedPlayerGetsOnlySoundAndOneThatHasGoneNothing(t *testing.T) {
	virtually(t, func(r *rig) {
		s, player := r.start(1)
		r.info = &model.Info{Width: 400, Height: 200, Rate: r.info.Rate, Audio: model.Audio{Rate: 8000, Channels: 1}} // after a restart
		player.lossless, player.congested = true, true
		r.play(s, 0, 1)
		player.congested = false
		r.play(s, 1, 2)
		player.gone = true
		r.play(s, 2, 3)
		if player.frames != "1 " || !slices.Equal(player.sounds, []int64{0, 1}) || r.Totals() != (Totals{FramesDropped: 1}) || s.Format().Audio.Rate != 8000 {
			t.Errorf("showed %q, heard %v, and counted %+v", player.frames, player.sounds, r.Totals())
		}
	})
}

func TestTheBitrateIsAShareOfTheTargetUpToWhatThePictureCanUse(t *testing.T) {
	virtually(t, func(r *rig) {
		s, player := r.start(1)
		r.info = nil // the format at the start stands in
		for i, test := range [][2]int{{200_000, 184_000}, {3_000_000, 400_000}} {
			player.target = test[0]
			if r.play(s, i, i+1); int(r.bitrate.Load()) != test[1] || len(player.sounds) > 0 {
				t.Errorf("a target of %d gives %d bit/s, and %d packets of sound", test[0], int(r.bitrate.Load()), len(player.sounds))
			}
		}
	})
}

func TestSoundTakesAnEighthOfANarrowTarget(t *testing.T) {
	virtually(t, func(r *rig) {
		r.info.Audio = model.Audio{Rate: 8000, Channels: 1}
		s, player := r.start(1)
		player.target = 200_000
		if r.play(s, 0, 10); 8*player.soundBytes < 15_000 || 8*player.soundBytes > 30_000 {
			t.Errorf("a second of sound took %d bits", 8*player.soundBytes)
		}
	})
}

func TestKeyframesAreRationed(t *testing.T) {
	for want, ask := range map[string]func(player, spectator *screen){
		"0K":                    func(_, _ *screen) {},
		"0K 5K 10K 15K 20K ...": func(player, _ *screen) { player.wants = true },
		"0K 5K 25K":             func(_, spectator *screen) { spectator.wants = true },
		"0K 1K 2K 3K 4K ...":    func(player, _ *screen) { player.first = true },
	} {
		virtually(t, func(r *rig) {
			s, player := r.start(1)
			spectator := &screen{}
			s.AddSpectator(spectator)
			r.play(s, 0, 1)
			ask(player, spectator)
			r.play(s, 1, 26)
			keyframes := slices.DeleteFunc(strings.Fields(player.frames), func(frame string) bool { return !strings.HasSuffix(frame, "K") })
			if len(keyframes) > 5 {
				keyframes = append(keyframes[:5], "...")
			}
			if got := strings.Join(keyframes, " "); got != want || spectator.frames != player.frames {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestASpectatorsWaitDoublesAndIsForgiven(t *testing.T) {
	var k Keyframes
	if k.Take(0, false) || !k.Wanted() {
		t.Error("a viewer began without a keyframe")
	}
	now := time.Duration(0)
	for i, step := range [][2]time.Duration{{1, 2}, {2, 4}, {16, 8}, {8, 16}, {16, 32}, {32, 32}, {73, 2}} {
		now += step[0] * time.Second
		if k.Ask(); i%2 == 1 {
			k.Skip()
		}
		wait := step[1] * time.Second
		if !k.Take(now, true) || k.Wanted() || !k.Take(now+1, true) || k.Last() != now || !k.Rationed(now+wait-1) || k.Rationed(now+wait) {
			t.Errorf("keyframe %d leaves %+v, and should leave a wait of %v", i, k, wait)
		}
	}
}

func TestSeatsGoToTheOldestSessionThatHasPlayed(t *testing.T) {
	virtually(t, func(r *rig) {
		r.start(1)
		if _, err := r.Seat(0); !errors.Is(err, ErrNoSession) {
			t.Errorf("before any frame: %v", err)
		}
		for number := 2; number < 12; number++ {
			s, _ := r.start(number)
			r.push(s, 0, nil)
		}
		for range 20 {
			s, err := r.Seat(0)
			if err != nil || s.Number() != 2 {
				t.Fatalf("got %+v, %v", s, err)
			}
			s.Unseat()
		}
		for _, want := range []error{nil, nil, ErrTooManySpectators} {
			if s, err := r.Seat(7); !errors.Is(err, want) || err == nil && s.Number() != 7 {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestAStreamEndsWithItsSession(t *testing.T) {
	virtually(t, func(r *rig) {
		s, player := r.start(1)
		other, second := r.start(2)
		spectator := &screen{}
		s.AddSpectator(spectator)
		s.RemovePlayer(second)
		other.RemovePlayer(second)
		if links := r.Links(); !slices.Equal(links, []LinkStats{{Session: 1, Spectators: 1, Target: 1e6}}) {
			t.Errorf("the links are %+v", links)
		}
		s.RemoveSpectator(spectator)
		r.play(s, 0, 1)
		close(s.owner.(owner).done)
		<-s.Ended()
		if _, err := r.Seat(1); r.push(s, 1, nil) || player.frames != "0K " || spectator.frames != "" || !errors.Is(err, ErrNoSession) || s.Reason() != protocol.ReasonShutdown {
			t.Errorf("the player got %q and the spectator %q, and a seat gives %v", player.frames, spectator.frames, err)
		}
	})
}

func TestTheMeterGivesTheLatestWholeSecond(t *testing.T) {
	var m Meter
	for i := range 25 {
		m.Add(time.Duration(i)*100*time.Millisecond, 100*(1+i/10))
	}
	if got := m.Bitrate(2500 * time.Millisecond); got != 16_000 {
		t.Errorf("got %v bit/s", got)
	}
}

func TestTheStartingBitrateIsWithinTheLimits(t *testing.T) {
	for start, want := range map[int]int{1: 10, 15: 15, 99: 20} {
		if got := NewHub(Config{MinBitrate: 10, StartBitrate: start, MaxBitrate: 20}, Options{}).Config.StartBitrate; got != want {
			t.Errorf("%d became %d", start, got)
		}
	}
}
