package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const oldestSession = 0

// sessionIDs is the key that turns sessions' numbers into names that cannot be
// guessed, and that mean nothing to another server.
type sessionIDs [16]byte

func (key *sessionIDs) sign(text string) []byte {
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (key *sessionIDs) of(session int) string {
	return fmt.Sprintf("%d-%x", session, key.sign(strconv.Itoa(session))[:12])
}

func (key *sessionIDs) parse(id string) (session int, ok bool) {
	number, _, _ := strings.Cut(id, "-")
	session, err := strconv.Atoi(number)
	return session, err == nil && hmac.Equal([]byte(id), []byte(key.of(session)))
}

// another returns a key whose names cannot be told from this one's.
func (key *sessionIDs) another() sessionIDs { return sessionIDs(key.sign("another")) }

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
