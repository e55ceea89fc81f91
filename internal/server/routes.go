package server

import (
	"net/http"
	"strings"

	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/server/reply"
)

// route is a handler whose error becomes its answer.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := serve(w, r); err != nil {
		reply.Error(w, err)
	}
}

func (s *Server) routes(site *guard.Site, debug http.Handler) http.Handler {
	routes := map[string]http.Handler{
		"GET /{$}":                             route(s.servePage),
		"GET /request_session":                 route(s.servePage),
		"GET /static/{file...}":                route(s.servePageFile),
		"GET " + modelStaticPath + "{file...}": route(s.serveModelAsset),
		"GET /api/ui/config":                   http.HandlerFunc(s.serveUIConfig),
		"GET /healthz":                         http.HandlerFunc(s.serveHealth),
		"GET /readyz":                          http.HandlerFunc(s.serveReadiness),
		"GET /login":                           http.HandlerFunc(s.token.Login),
		"POST /login":                          http.HandlerFunc(s.token.Login),
		"GET " + guard.SocketPath:              http.HandlerFunc(s.serveSocket),
		"OPTIONS /whep":                        http.HandlerFunc(s.serveWHEPOptions),
		"OPTIONS /whep/{session}":              http.HandlerFunc(s.serveWHEPOptions),

		"POST /api/webrtc/offer":             s.forCallers(s.counted(player, s.serveOffer)),
		"POST /whep":                         s.forCallers(s.counted(spectator, s.serveSpectator)),
		"POST /whep/{session}":               s.forCallers(s.counted(spectator, s.serveSpectator)),
		"DELETE " + spectatorPath + "{name}": s.forCallers(s.stopSpectator),
		modelRoutePath:                       s.forCallers(s.serveModelRoute),

		"GET /metrics": s.forOperators(s.metrics.Handler()),
	}
	if debug != nil {
		routes["/debug/"] = s.forOperators(debug)
	}
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	return underPrefix(s.config.prefix(), site.Protect(mux, isOperators))
}

func isOperators(r *http.Request) bool {
	return r.URL.Path == "/metrics" || strings.HasPrefix(r.URL.Path, "/debug/")
}

const prefixHeader = "X-Forwarded-Prefix"

// underPrefix does what a proxy that strips a prefix would. Paths outside it pass as they are, for health checks.
func underPrefix(prefix string, next http.Handler) http.Handler {
	if prefix == "" {
		return next
	}
	stripped := http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == prefix:
			// The page's relative addresses need the slash.
			folder := *r.URL
			folder.Path, folder.RawPath = prefix+"/", ""
			http.Redirect(w, r, folder.RequestURI(), http.StatusTemporaryRedirect)
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			r = r.Clone(r.Context())
			r.Header.Set(prefixHeader, prefix)
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// prefixOf returns the path before the server's own, as far as a proxy has told it.
func prefixOf(r *http.Request) string { return strings.TrimSuffix(r.Header.Get(prefixHeader), "/") }

// The roles in which offers are counted.
const (
	player    = "player"
	spectator = "spectator"
)

func (s *Server) counted(role string, serve callerRoute) callerRoute {
	return func(w http.ResponseWriter, r *http.Request, c caller) error {
		if refusal := s.count(role, r, serve(w, r, c)); refusal != nil {
			return refusal
		}
		return nil
	}
}

// count logs and counts what became of an offer, and returns its refusal if there is one.
func (s *Server) count(role string, r *http.Request, err error) *reply.Refusal {
	if err == nil {
		s.metrics.CountOffer(role, "answered")
		return nil
	}
	refusal := s.refusalFor(err)
	s.metrics.CountOffer(role, string(refusal.Code))
	// A busy page asks again every few seconds, which is no news.
	log := s.log.Debug
	if refusal.Code == reply.Failed {
		log = s.log.Error
	}
	log("offer refused", "role", role, "from", s.proxies.Client(r), "code", refusal.Code, "cause", refusal.Message)
	return refusal
}
