package server

import (
	"net/http"

	"github.com/worldtick/worldtick/internal/server/reply"
)

// route is a handler whose error becomes its answer.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := serve(w, r); err != nil {
		reply.Error(w, err)
	}
}

func (s *Server) routes(debug http.Handler) http.Handler {
	open := map[string]http.Handler{
		"GET /{$}":                             route(s.servePage),
		"GET /request_session":                 route(s.servePage),
		"GET /static/{file...}":                route(s.servePageFile),
		"GET " + modelStaticPath + "{file...}": route(s.serveModelAsset),
		"GET /api/ui/config":                   http.HandlerFunc(s.serveUIConfig),
		"GET /healthz":                         http.HandlerFunc(s.serveHealth),
		"GET /readyz":                          http.HandlerFunc(s.serveReadiness),
		"GET /login":                           http.HandlerFunc(s.token.Login),
		"POST /login":                          http.HandlerFunc(s.token.Login),
	}
	guarded := map[string]http.Handler{
		"POST /api/webrtc/offer":             s.counted("player", s.serveOffer),
		"POST /whep":                         s.counted("spectator", s.serveSpectator),
		"POST /whep/{session}":               s.counted("spectator", s.serveSpectator),
		"DELETE " + spectatorPath + "{name}": route(s.stopSpectator),
		"/api/session/":                      route(s.serveModelRoute),
		"GET /metrics":                       s.metrics.Handler(),
	}
	if debug != nil {
		guarded["/debug/"] = debug
	}
	mux := http.NewServeMux()
	for pattern, handler := range open {
		mux.Handle(pattern, handler)
	}
	for pattern, handler := range guarded {
		mux.Handle(pattern, s.token.Require(handler))
	}
	return mux
}

// counted logs and counts what becomes of each offer.
func (s *Server) counted(role string, serve route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := serve(w, r)
		if err == nil {
			s.metrics.CountOffer(role, "answered")
			return nil
		}
		refusal := reply.Of(err)
		s.metrics.CountOffer(role, string(refusal.Code))
		// A busy page asks again every few seconds, which is no news.
		log := s.log.Debug
		if refusal.Code == reply.Failed {
			log = s.log.Error
		}
		log("offer refused", "role", role, "from", r.RemoteAddr, "code", refusal.Code, "cause", refusal.Message)
		return refusal
	}
}
