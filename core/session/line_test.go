package session_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// offer is admitted, and never connects.
func (r *rig) offer(request session.Request) (*session.Conn, error) {
	request.Transport = &client{}
	defer synctest.Wait()
	return r.Admit(request)
}

func (c *client) position() string {
	all := c.with("waiting")
	return all[len(all)-1]
}

func TestAReloadKeepsTheSpotInLineEvenDuringARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 3 })
		r.join(session.Request{})
		noticed, unnoticed, last := r.join(session.Request{}), r.join(session.Request{}), r.join(session.Request{})
		noticed.Lost()
		m.lost <- errors.New("killed")
		pass(200 * ms)
		r.refuses(session.Request{Place: "guess"}, session.ErrNotReady)
		first, second := r.join(session.Request{Place: noticed.PlaceToken()}), r.join(session.Request{Place: unnoticed.PlaceToken()})
		wantLines(t, []string{first.position(), second.position(), last.position()},
			`{"type":"waiting","position":1}`, `{"type":"waiting","position":2}`, `{"type":"waiting","position":3}`)
		wantLines(t, unnoticed.with("closed"), `{"type":"closed","reason":"replaced"}`)
		pass(time.Second)
		wantLines(t, first.with("admitted"), `{"type":"admitted"}`)

		last.Lost()
		pass(31 * time.Second)
		r.join(session.Request{})
		if late := r.join(session.Request{Place: last.PlaceToken()}); !strings.Contains(late.position(), `"position":3`) {
			t.Errorf("after the spot had lapsed: %s", late.position())
		}
	})
}

func TestAPlaceTokenWithInputsBeginsANewWorldInThePlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		m.info.StartInputs = []model.StartInput{{Name: "image", Kind: model.FileInput}}
		r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 1 })
		upload := func(place, mediaType string) session.Request {
			file := &model.File{}
			return session.Request{Place: place, Inputs: map[string]model.Value{"image": {File: file}}, LoadFiles: func() error {
				m.add("read %s", mediaType)
				file.MediaType = mediaType
				return nil
			}}
		}
		player := r.join(upload("", "image/png"))
		r.join(upload("", "image/gif"))
		pass(time.Second)
		r.join(session.Request{Place: player.PlaceToken()})
		pass(time.Second)
		again := r.join(upload(player.PlaceToken(), "image/jpeg"))
		pass(time.Second)
		wantLines(t, m.with("image/"), "read image/png", "given image/png", "read image/jpeg", "given image/jpeg")
		if again.Session() != 1 || len(again.with("picture")) == 0 {
			t.Errorf("session %d got %q", again.Session(), again.with(""))
		}
	})
}

func TestOneVisitorsOffersGiveWayAndRealPlayersDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting = 3 })
		r.join(session.Request{Visitor: "school"})
		r.join(session.Request{Visitor: "school"})
		oldest, _ := r.offer(session.Request{Visitor: "greedy"})
		_, _ = r.offer(session.Request{Visitor: "greedy"})
		r.refuses(session.Request{Visitor: "greedy"}, session.ErrFull)
		r.join(session.Request{Visitor: "school"})
		if oldest.Reason() != "timeout" {
			t.Errorf("the oldest offer ended with %q", oldest.Reason())
		}
		r.join(session.Request{Visitor: "other"}) // the one that is left counts with the one that went
		r.refuses(session.Request{Visitor: "late"}, session.ErrFull)
		r.refuses(session.Request{Visitor: "school", MaxPerVisitor: 3}, session.ErrVisitorLimit)
	})
}

func TestOffersThatNeverConnectCannotRenewAPlaceForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.ResumeGrace = 20 * time.Second })
		c := r.join(session.Request{})
		c.Lost()
		for range 5 {
			pass(9 * time.Second)
			if _, err := r.offer(session.Request{Resume: c.ResumeToken()}); err != nil {
				t.Fatal(err)
			}
		}
		pass(9 * time.Second)
		r.refuses(session.Request{Resume: c.ResumeToken()}, session.ErrUnknownResume)
	})
}

func TestTheWaitIsEstimatedFromRecentStaysAndATicketShortensTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting, c.TimeLimit = 2, time.Minute })
		first := r.join(session.Request{TimeLimit: 10 * time.Second})
		second, third := r.join(session.Request{TimeLimit: time.Hour}), r.join(session.Request{})
		pass(11 * time.Second)
		wantLines(t, first.with("time_limit"), `{"type":"time_limit","remaining_s":10}`, `{"type":"closed","reason":"time_limit"}`)
		wantLines(t, second.with("time_limit"), `{"type":"time_limit","remaining_s":60}`)
		wantLines(t, third.with("waiting"), `{"type":"waiting","position":2,"wait_s":120}`, `{"type":"waiting","position":1,"wait_s":10}`)
	})
}

func TestAReloadKeepsTheLineUnlessTheDeclarationChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newGrey()
		r := serve(t, m, func(c *session.Config) { c.MaxWaiting = 2 })
		first, second, third := r.join(session.Request{}), r.join(session.Request{}), r.join(session.Request{})
		r.Reload()
		pass(time.Second)
		wantLines(t, []string{first.Reason(), second.Reason(), third.Reason()}, "shutdown", "", "")
		m.info.Frames = 9
		r.Reload()
		pass(time.Second)
		wantLines(t, []string{second.Reason(), third.Reason()}, "shutdown", "shutdown")
		wantLines(t, m.with("start"), "start 1", "start 2")
	})
}

func TestComingBackBeforeTheLossIsHandledKeepsTheSpot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, newGrey(), func(c *session.Config) { c.MaxWaiting = 2 })
		r.join(session.Request{})
		c := r.join(session.Request{})
		r.join(session.Request{})
		for range 50 {
			c.Lost()
			c = r.join(session.Request{Place: c.PlaceToken()})
			wantLines(t, c.with(""), `{"type":"waiting","position":1}`)
		}
	})
}
