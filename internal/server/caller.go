package server

import (
	"net/http"

	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/ticket"
)

// caller is who makes a request.
type caller struct {
	// visitor is what limits count by: a ticket's holder, or else the client's address.
	visitor string
	// ticket is nil for whoever has the token, and for everybody on a server without one.
	ticket *ticket.Ticket
	// expired means that the ticket is good only for the session that it began.
	expired bool
}

var errExpired = reply.Refuse(reply.Unauthorized, "the ticket has expired; ask for a new one")

// identify checks a request's credentials, or the credential that a WebSocket's hello gave.
func (s *Server) identify(r *http.Request, credential string) (caller, error) {
	now := s.clock.Now()
	held, err := s.token.Check(r, credential, now)
	if err != nil {
		return caller{}, err
	}
	if held == nil {
		return caller{visitor: s.proxies.Client(r)}, nil
	}
	c := caller{visitor: "ticket " + held.ID, ticket: held, expired: !now.Before(held.Expires)}
	if held.Visitor != "" {
		c.visitor = "visitor " + held.Visitor
	}
	if c.expired && !s.roster.isInUse(c) {
		return caller{}, errExpired
	}
	return c, nil
}

func (c caller) mayPlay() bool  { return c.ticket == nil || !c.ticket.Watch }
func (c caller) mayWatch() bool { return c.ticket == nil || c.ticket.Watch }

var (
	errOnlyWatch = reply.Refuse(reply.Forbidden, "this ticket lets you watch, and not play")
	errOnlyPlay  = reply.Refuse(reply.Forbidden, "this ticket lets you play, and not watch others")
	errTimeUsed  = reply.Refuse(reply.Forbidden, "this ticket's time is used up")
)

// callerRoute is a route for those with the token or a ticket.
type callerRoute func(http.ResponseWriter, *http.Request, caller) error

func (s *Server) forCallers(serve callerRoute) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		c, err := s.identify(r, "")
		if err != nil {
			return err
		}
		return serve(w, r, c)
	}
}

func (s *Server) forOperators(next http.Handler) route {
	return s.forCallers(func(w http.ResponseWriter, r *http.Request, c caller) error {
		if c.ticket != nil {
			return reply.Refuse(reply.Forbidden, "this needs the server's token; a ticket only lets a visitor play or watch")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}
