package ws

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/stream"
)

func TestAFailedStreamIsExplainedUnlessTheSessionHasHadItsLastWord(t *testing.T) {
	for hungUp, want := range map[bool]string{false: "[answer early error]", true: "[answer early]"} {
		virtually(t, func(r *rig) {
			c := r.dial(hello)
			if hungUp {
				r.transport.Close()
			}
			r.transport.(*player).Fail(errors.New("no encoder"))
			time.Sleep(time.Second)
			if events := r.seen(); fmt.Sprint(c.types()) != want || !slices.Contains(events, "lost") {
				t.Errorf("the client got %v, and the session saw %q", c.texts, events)
			}
			if r.play(2); r.hub.Totals().FramesEncoded != 0 {
				t.Error("frames are encoded for a player that has gone")
			}
		})
	}
}

func TestAnAdmissionThatCannotBeAnsweredLeavesNothing(t *testing.T) {
	virtually(t, func(r *rig) {
		socket := &Socket{Endpoint: New(r.hub, 1000)}
		err := socket.Play(func(transport session.Transport) (stream.Session, any, error) {
			r.transport = transport
			r.playOne()
			return r, func() {}, nil
		})
		if events := r.seen(); err == nil || !slices.Equal(events, []string{"lost"}) {
			t.Errorf("got %v, and the session saw %q", err, events)
		}
	})
}

func TestTheSessionGetsAllButFeedbackAndEnoughOfAMessageToRefuseIt(t *testing.T) {
	padded := func(text string, length int) string { return text + strings.Repeat(" ", length-len(text)) }
	virtually(t, func(r *rig) {
		others := []string{padded(`{"type":"ack"}`, maxFeedbackBytes+1), `{"type":"ack","seq":"1"}`, `{"id":"keyframe"}`, padded("long", 1001)}
		c := r.dial(hello, padded(`{"type":"ack"}`, maxFeedbackBytes), others[0], others[1], others[2])
		c.send(padded("long", 5000))
		if events := r.seen(); !slices.Equal(events[1:], others) {
			t.Errorf("the session saw %q", events)
		}
	})
}

func TestAnEmptyReadOfAnUploadReturnsAtOnce(t *testing.T) {
	if n, err := (&Socket{owed: 1}).readUpload(nil); n != 0 || err != nil {
		t.Errorf("got %d and %v", n, err)
	}
}
