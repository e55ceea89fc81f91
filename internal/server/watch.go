package server

import (
	"cmp"
	"errors"

	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const oldestSession = 0

// watch seats a spectator of the session with that id, or of the oldest, on either transport.
func (s *Server) watch(c caller, id string, connect func(session int) (hangUp func(reason string), err error)) error {
	if !c.mayWatch() {
		return errOnlyPlay
	}
	if c.ticket != nil {
		if id = cmp.Or(id, c.ticket.Session); c.ticket.Session != "" && id != c.ticket.Session {
			return reply.Refuse(reply.Forbidden, "this ticket is for another session")
		}
	}
	if _, err := s.roster.timeLeft(c); err != nil {
		return err
	}
	session, err := s.watchedSession(id)
	if err != nil {
		return err
	}
	hangUp, err := connect(session)
	if reason := s.roster.reasonOf(session); reason != "" && errors.Is(err, rtc.ErrNoSession) {
		refusal := reply.Refuse(reply.UnknownSession, "that session has ended, with the reason %s", reason)
		refusal.Reason = reason
		return refusal
	}
	if err == nil {
		s.roster.seat(c, hangUp)
	}
	return err
}

func (s *Server) watchedSession(id string) (int, error) {
	if id == "" && s.config.PrivateSessions {
		return 0, reply.Refuse(reply.NotFound, "sessions on this server are private; ask a player for the spectator link")
	}
	if id == "" {
		return oldestSession, nil
	}
	session, ok := s.sessionIDs.parse(id)
	if !ok {
		return 0, reply.Refuse(reply.UnknownSession, "this server has had no session %.64q", id)
	}
	return session, nil
}
