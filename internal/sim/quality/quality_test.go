package quality

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/stack"
)

// delivery is what a made-up media path does with one frame.
type delivery struct {
	lost, keyframe, asks, message, hangsUp bool
	bytes                                  int
	delay                                  time.Duration
}

// watch plays 20 s of the default pattern over a link, and returns the first floor that fails.
func watch(t *testing.T, conditions link.Conditions, spoil func(frame int, d *delivery)) (floor string) {
	synctest.Test(t, func(t *testing.T) {
		l, s := loop.New(), scenario.Default()
		s.Checks.Floors = true
		auditor := audit.New(l, nil, &s.Server)
		served, _ := pattern.New(s.Model.Options, clock.New(), rand.NewPCG(1, 1), pattern.Hooks{})
		if _, err := auditor.Watch(served, audit.SnapshotOracle{}).Describe(t.Context()); err != nil {
			t.Fatal(err)
		}
		m := New(l, auditor, s)
		v := newViewer(m, &stack.Call{Caller: stack.Caller{Name: "player", Link: link.New(l, 1, conditions)}})
		l.At(time.Millisecond, 0, func() {
			v.answered(stack.Answer{Session: 1})
			v.opened()
			m.Observe(&session.Note{Kind: session.Connected, Session: 1})
		})
		for frame := range 320 {
			d := delivery{keyframe: frame == 0, bytes: 900, delay: conditions.Delay}
			spoil(frame, &d)
			at := time.Duration(frame+1) * time.Second / 16
			l.At(at, 0, func() {
				m.Observe(&session.Note{Kind: session.Played, Session: 1, RTP: uint32(frame), Delivered: true})
				switch {
				case d.message:
					m.Observe(&session.Note{Kind: session.Sent, Session: 1, Message: []byte("{}")})
				case d.asks:
					v.askForKeyframe()
				case d.hangsUp:
					v.ended()
				case frame%16 == 0:
					m.Sweep()
				}
			})
			if !d.lost {
				l.At(at+d.delay, 1, func() {
					v.tally.bytes += d.bytes
					v.show(uint32(frame), d.keyframe)
				})
			}
		}
		l.Run(20*time.Second, nil)
		if failures := auditor.Failures(); len(failures) > 0 {
			floor = failures[0].Rule
		}
	})
	return floor
}

func TestEachFloorFailsWhatFallsBelowIt(t *testing.T) {
	lan := link.Conditions{Delay: 20 * time.Millisecond, Rate: 1e8, Queue: 300 * time.Millisecond}
	wifi, awful := lan, lan
	wifi.Loss, awful.Loss = 0.03, 0.3
	for name, test := range map[string]struct {
		link  link.Conditions
		spoil func(int, *delivery)
		want  string
	}{
		"all is well":                 {lan, func(int, *delivery) {}, ""},
		"one frame is lost":           {lan, func(i int, d *delivery) { d.lost = i == 50 }, Frames},
		"one is lost on a lossy link": {wifi, func(i int, d *delivery) { d.lost = i == 50 }, ""},
		"half are lost there":         {wifi, func(i int, d *delivery) { d.lost = i%2 == 1 }, Frames},
		"a bad link promises nothing": {awful, func(i int, d *delivery) { d.lost = i > 0 }, ""},
		"frames are late":             {lan, func(_ int, d *delivery) { d.delay = 400 * time.Millisecond }, Frames},
		"the bitrate is low":          {lan, func(_ int, d *delivery) { d.bytes = 200 }, Bitrate},
		"the bitrate is high":         {lan, func(_ int, d *delivery) { d.bytes = 3000 }, Bitrate},
		"keyframes come unasked":      {lan, func(i int, d *delivery) { d.keyframe = i%30 == 0 }, Keyframes},
		"a request goes unanswered":   {lan, func(i int, d *delivery) { d.asks = i == 50 }, Keyframes},
		"a request is answered":       {lan, func(i int, d *delivery) { d.asks, d.keyframe = i == 50, i%51 == 0 && i < 60 }, ""},
		"a message never comes":       {lan, func(i int, d *delivery) { d.message = i == 50 }, Messages},
		"the server hangs up":         {lan, func(i int, d *delivery) { d.hangsUp = i == 50 }, Connection},
	} {
		if got := watch(t, test.link, test.spoil); got != test.want {
			t.Errorf("%s: failed %q, want %q", name, got, test.want)
		}
	}
}
