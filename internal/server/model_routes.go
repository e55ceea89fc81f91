package server

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/slots"
	"github.com/worldtick/worldtick/internal/server/upload"
)

const (
	modelRoutePath = "/api/session/"
	// sessionHeader comes in with a session's key, and goes to the model with its number.
	sessionHeader = "Worldtick-Session"
	// sessionCookie holds the key too, for an adapter that calls fetch by itself.
	sessionCookie = "worldtick_session"
	// routeGrace is how long a call to a model's route may take while others wait for its slot.
	routeGrace = 5 * time.Second
)

// serveModelRoute hands a request to the model's own handler, on the request's goroutine.
func (s *Server) serveModelRoute(w http.ResponseWriter, r *http.Request, c caller) error {
	info, described := s.manager.Info()
	switch {
	case !c.mayPlay():
		return errOnlyWatch
	case !described:
		return s.notReady()
	case info.Routes == nil:
		return reply.Refuse(reply.NotFound, "the model %q has no routes of its own", info.Name)
	case r.ContentLength > int64(s.config.MaxUploadBytes):
		return upload.TooLarge(s.config.MaxUploadBytes)
	}
	if _, err := s.roster.timeLeft(c); err != nil {
		return err
	}
	ctx, cancel := s.clock.WithTimeout(r.Context(), s.config.RequestTimeout)
	defer cancel()
	slot, err := s.takeSlot(r, c, s.routeSlots, "max_route_calls", func() { cancel(); stopReading(w) })
	if err != nil {
		return err
	}
	defer slot.Release()
	defer slots.Answering(r)()

	call := s.token.Strip(r).WithContext(ctx)
	call.Body = http.MaxBytesReader(w, io.NopCloser(slot.Metered(r.Body)), int64(s.config.MaxUploadBytes))
	guard.DropCookie(call, sessionCookie)
	call.Header.Del(sessionHeader)
	if number := s.callingSession(r, c); number > 0 {
		call.Header.Set(sessionHeader, strconv.Itoa(number))
	}
	info.Routes.ServeHTTP(w, call)
	return nil
}

// callingSession returns the number of the caller's session, or 0 if it is not known.
func (s *Server) callingSession(r *http.Request, c caller) int {
	if c.ticket != nil {
		return s.roster.sessionOf(c)
	}
	keys := r.Header.Values(sessionHeader)
	for _, cookie := range r.CookiesNamed(sessionCookie) {
		keys = append(keys, cookie.Value)
	}
	for _, key := range keys {
		if number, ok := s.sessionKeys.parse(key); ok {
			return number
		}
	}
	return 0
}

func setSessionCookie(w http.ResponseWriter, r *http.Request, key string) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: key, Path: prefixOf(r) + "/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: guard.IsSecure(r),
	})
}
