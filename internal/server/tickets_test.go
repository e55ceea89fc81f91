package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/server/ticket"
)

func ticketSite(t *testing.T) site {
	config := testConfig()
	config.Token, config.Session.MaxSessions, config.Session.ResumeGrace, config.DrainTimeout = longToken, 4, time.Minute, 0
	return newSite(t, config, newPlayable())
}

func bearer(credential any) string { return fmt.Sprint("Authorization: Bearer ", credential) }

func TestATicketOpensOnlyWhatItNames(t *testing.T) {
	s := ticketSite(t)
	play, watch := sign(t, ticket.Ticket{}), sign(t, ticket.Ticket{Watch: true})
	const sdp = "Content-Type: application/sdp"
	for route, want := range map[string][2]int{
		"POST /api/webrtc/offer": {400, 403}, "GET /api/session/x": {200, 403}, "POST /whep/1-00": {403, 404}, "GET /metrics": {403, 403},
	} {
		expect(t, s.ask(route, "", bearer(play), sdp), want[0])
		expect(t, s.ask(route, "", bearer(watch), sdp), want[1])
	}
	expect(t, s.ask("GET /login?token="+play, ""), 401)
	expect(t, s.ask("GET /api/ui/config", "", bearer(watch)), 200, `"may_play":false`)
	expect(t, s.ask("GET /api/ui/config", "", bearer(sign(t, ticket.Ticket{Expires: time.Now().Add(-time.Minute)}))), 200, `"login_required":true`, "expired")
	s.visit(fields{}).await("refused", "unauthorized")
	s.visit(fields{"token": play + "A"}).await("refused", "unauthorized")
	s.visit(fields{"token": watch}).await("refused", "forbidden")
	s.visit(fields{"token": play, "watch": ""}).await("refused", "forbidden")
	s.visit(fields{}, bearer(longToken)).play()
}

func TestATicketReachesNoOtherPlayersWorld(t *testing.T) {
	s := ticketSite(t)
	hers, his := sign(t, ticket.Ticket{Visitor: "ann"}), sign(t, ticket.Ticket{})
	answer := s.visit(fields{"token": hers}).play()
	s.visit(fields{"token": his, "resume_token": answer["resume_token"]}).await("refused", "unknown_resume")
	other := s.visit(fields{"token": his, "place_token": answer["place_token"]}).play()
	if other["session_id"] == answer["session_id"] {
		t.Error("another ticket took over the session")
	}
	expect(t, s.ask("GET /api/session/x", "", bearer(his), fmt.Sprint(sessionHeader, ": ", answer["session_key"])), 200, "[2]")

	s.visit(fields{"token": sign(t, ticket.Ticket{Visitor: "ann"})}).await("refused", "visitor_limit")
	s.visit(fields{"token": hers, "resume_token": answer["resume_token"]}).await("answer", answer["session_id"].(string))

	watch := sign(t, ticket.Ticket{Watch: true, Session: other["session_id"].(string)})
	s.visit(fields{"token": watch, "watch": answer["session_id"]}).await("refused", "another session")
	first := s.visit(fields{"token": watch, "watch": ""})
	first.await("answer")
	s.visit(fields{"token": watch, "watch": ""}).await("answer")
	first.await("closed", "replaced")
}

func TestATicketsTimeIsSpentOnce(t *testing.T) {
	s := ticketSite(t)
	s.visit(fields{"token": longToken}).play()
	for _, hello := range []fields{{}, {"watch": ""}} {
		hello["token"] = sign(t, ticket.Ticket{TimeLimit: 300 * time.Millisecond, Watch: len(hello) > 0})
		s.visit(hello).await("closed", "time_limit")
		s.visit(hello).await("refused", "used up")
	}
}

func TestAnExpiredTicketCoversOnlyTheVisitThatItBegan(t *testing.T) {
	t.Parallel()
	config := testConfig()
	config.Token, config.Session.MaxWaiting, config.Session.ResumeGrace = longToken, 5, time.Minute
	s := newSite(t, config, newPlayable())
	expires := time.Now().Add(2 * time.Second).Truncate(time.Second)
	playing, waiting := sign(t, ticket.Ticket{Expires: expires}), sign(t, ticket.Ticket{Expires: expires})
	resume := s.visit(fields{"token": playing}).await("answer")["resume_token"]
	inLine := s.visit(fields{"token": waiting})
	place := inLine.await("answer")["place_token"]
	s.visit(fields{"token": longToken}).await("waiting")
	inLine.leave()
	time.Sleep(time.Until(expires))

	s.visit(fields{"token": waiting, "place_token": "guess"}).await("refused", "expired")
	s.visit(fields{"token": waiting, "place_token": place}).await("waiting", `"position":1`)
	s.visit(fields{"token": playing}).await("refused", "expired")
	resumed := s.visit(fields{"token": playing, "resume_token": resume})
	resumed.play()
	resumed.leave()
	s.visit(fields{"token": playing, "resume_token": resume}).await("refused")
}

func TestAModelsRouteKnowsWhoCalls(t *testing.T) {
	s := ticketSite(t)
	answer := s.visit(fields{"token": longToken}).play()
	for header, want := range map[string]string{
		fmt.Sprint(sessionHeader, ": ", answer["session_key"]):            "[1]",
		fmt.Sprint("Cookie: ", sessionCookie, "=", answer["session_key"]): "[1]",
		fmt.Sprint(sessionHeader, ": ", answer["session_id"]):             "[]",
		sessionHeader + ": 1": "[]",
	} {
		expect(t, s.ask("GET /api/session/x", "", bearer(longToken), header), 200, want)
	}
}
