package ws

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

// idleLink has no writer, so all that it is given stays in its outbox, unacknowledged.
func (r *rig) idleLink(player, lossless bool) *link {
	raw, _ := net.Pipe()
	l := newLink(&Socket{Endpoint: New(r.hub, 1000), raw: raw, lossless: lossless}, player)
	l.stream, l.probes = r.hub.Of(r), r.hub.Clock.AfterFunc(time.Hour, func() {})
	l.next()
	l.takeFeedback(Feedback{Type: "ack", Sequence: 1})
	return l
}

func keyframe() *stream.Frame {
	return &stream.Frame{Picture: media.NewI420(2, 2), Data: []byte{1}, Keyframe: true}
}

func TestWhatIsSkippedWhileAcknowledgementsAreOverdue(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		player, lossless     bool
		overdue              time.Duration
		frame, sound, wanted bool
	}{
		{true, false, 499 * ms, true, true, true},
		{true, false, 5000 * ms, true, false, true},
		{true, true, 500 * ms, true, false, false},
		{false, false, 1000 * ms, true, false, false},
		{false, false, 1001 * ms, false, false, false},
		{false, false, 3000 * ms, false, false, false},
		{false, true, 200 * ms, true, true, false},
		{false, true, 220 * ms, false, true, false},
	} {
		virtually(t, func(r *rig) {
			l := r.idleLink(test.player, test.lossless)
			l.SendFrame(keyframe())
			l.takeFeedback(Feedback{Type: "keyframe"})
			time.Sleep(test.overdue)
			queues := func(send func()) bool {
				before := len(l.outbox)
				send()
				return len(l.outbox) > before
			}
			wanted, _ := l.WantsKeyframe()
			frame, sounded := queues(func() { l.SendFrame(keyframe()) }), queues(func() { l.SendSound(sound.Packet{}) })
			if frame != test.frame || sounded != test.sound || wanted != test.wanted || l.keyframes.Started() != frame {
				t.Errorf("%+v: frame %v, sound %v, wanted a keyframe %v", test, frame, sounded, wanted)
			}
		})
	}
}

func TestAClientThatTakesNothingIsCutOff(t *testing.T) {
	for name, press := range map[string]func(l *link, over int){
		"text": func(l *link, over int) {
			l.Send(make([]byte, 500))
			l.next()
			l.Send(make([]byte, maxUnsent+over))
			l.Send(nil)
		},
		"silence": func(l *link, over int) {
			l.probe()
			time.Sleep(lostOverdue + time.Duration(over))
			l.probe()
		},
	} {
		for over := range 2 {
			virtually(t, func(r *rig) {
				l := r.idleLink(true, false)
				press(l, over)
				if l.probes.Stop(); l.lost.Fired() != (over == 1) {
					t.Errorf("%s, %d over the limit: lost is %v", name, over, l.lost.Fired())
				} else if over == 1 {
					if _, err := l.raw.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
						t.Errorf("%s: a read gives %v", name, err)
					}
				}
			})
		}
	}
}

func TestAFrameCannotBeAcknowledgedBeforeItIsWritten(t *testing.T) {
	virtually(t, func(r *rig) {
		l := r.idleLink(true, false)
		l.SendFrame(keyframe())
		time.Sleep(time.Second)
		for _, want := range []time.Duration{time.Second, time.Second, 0} { // the format comes first
			if l.takeFeedback(Feedback{Type: "ack", Sequence: 2}); l.acks.Overdue(l.now()) != want {
				t.Errorf("overdue by %v, want %v", l.acks.Overdue(l.now()), want)
			}
			l.next()
		}
	})
}
