package guard

import (
	"crypto/hmac"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/server/reply"
)

// SocketPath is the WebSocket's route.
const SocketPath = "/api/websocket"

// Site keeps other people's pages from using a visitor's browser against the
// server: by posting across origins, or by pointing their own name at its address.
type Site struct {
	// Hosts are the server's names besides localhost and IP addresses, as ParseHost returns them.
	Hosts []string
	// Origins are other sites whose pages may call it, as ParseOrigin returns them.
	Origins []string
	// Embedders are other sites that may show the player, as ParseEmbedder returns them.
	// They may call what a visitor needs, without the visitor's cookies.
	Embedders []string
	// Policy is the content security policy.
	Policy string
	// SocketKey, as ?key= on a WebSocket, stands in for both checks. Only pages that
	// passed them can read it. Browsers say less about a WebSocket's origin than about
	// a request's, which is not enough behind a proxy that changes Host.
	SocketKey string
}

var hostSyntax = regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)

// ParseHost reads a host name, "*.example.com" for every name under one, or "*" for any.
func ParseHost(text string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), ".")
	if _, err := netip.ParseAddr(host); err != nil && !hostSyntax.MatchString(host) {
		return "", fmt.Errorf("%.64q is not a host name; write it like play.example.com or *.example.com, with no scheme or port", text)
	}
	return host, nil
}

// ParseOrigin reads a site's address, and returns it as a browser's Origin header has it.
func ParseOrigin(text string) (string, error) {
	site, err := url.Parse(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/"))
	if err == nil && site.Hostname() != "" && !strings.Contains(site.Host, "*") && site.String() == site.Scheme+"://"+site.Host {
		if usualPort, ok := map[string]string{"http": ":80", "https": ":443"}[site.Scheme]; ok {
			return strings.TrimSuffix(site.String(), usualPort), nil
		}
	}
	return "", fmt.Errorf("%.64q is not an origin; write it like https://app.example.com, with no path", text)
}

var embedderSyntax = regexp.MustCompile(`^(https?)://((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*)(:\d{1,5}|:\*)?$`)

// ParseEmbedder reads an origin as a content security policy writes it: with
// "*." for every name under one, with ":*" for any port, or "*" alone for any site.
func ParseEmbedder(text string) (string, error) {
	pattern := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
	if pattern != "*" && !embedderSyntax.MatchString(pattern) {
		return "", fmt.Errorf("%.64q is not an origin; write it like https://app.example.com, https://*.example.com or http://localhost:*, with no path", text)
	}
	if origin, err := ParseOrigin(pattern); err == nil {
		return origin, nil
	}
	return pattern, nil
}

func (s *Site) mayEmbed(origin string) bool {
	given := embedderSyntax.FindStringSubmatch(origin)
	return origin != "" && slices.ContainsFunc(s.Embedders, func(pattern string) bool {
		want := embedderSyntax.FindStringSubmatch(pattern)
		return pattern == "*" || given != nil && given[1] == want[1] && matchesHost(want[2], given[2]) && (want[3] == ":*" || want[3] == given[3])
	})
}

func matchesHost(pattern, host string) bool {
	suffix, isWildcard := strings.CutPrefix(pattern, "*")
	return pattern == host || isWildcard && strings.HasSuffix(host, suffix)
}

// Protect checks each request's Host and Origin, and sets the headers that every answer carries.
// Embedders get nothing from the routes for which isOperators is true.
func (s *Site) Protect(next http.Handler, isOperators func(*http.Request) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", s.Policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Vary", "Origin")
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		switch {
		case s.hasSocketKey(r):
			next.ServeHTTP(w, r)
		case !s.isOwnHost(host) && !isFromJupyter(r):
			reply.Error(w, reply.Refuse(reply.WrongHost,
				"this server does not answer to the name %.64q; use its IP address, or start it with that name in --allowed-hosts", host))
		case slices.Contains(s.Origins, origin):
			shareWith(origin, next, w, r)
		case !isCrossOrigin(r):
			next.ServeHTTP(w, r)
		case s.mayEmbed(origin) && !isOperators(r):
			r = r.Clone(r.Context())
			r.Header.Del("Cookie")
			shareWith(origin, next, w, r)
		case isHarmless(r):
			next.ServeHTTP(w, r)
		default:
			reply.Error(w, reply.Refuse(reply.WrongOrigin,
				"a page from %.64q may not use this server; start it with that origin in --embed-origins or --allowed-origins", origin))
		}
	})
}

func (s *Site) hasSocketKey(r *http.Request) bool {
	return s.SocketKey != "" && r.URL.Path == SocketPath && hmac.Equal([]byte(r.URL.Query().Get("key")), []byte(s.SocketKey))
}

var sameOrigin = http.NewCrossOriginProtection()

// isCrossOrigin judges every request as a POST, since the standard check lets any GET pass.
func isCrossOrigin(r *http.Request) bool {
	asPost := *r
	asPost.Method = http.MethodPost
	return sameOrigin.Check(&asPost) != nil
}

// isHarmless reports whether a request changes nothing, and the browser hides its answer from another site.
func isHarmless(r *http.Request) bool {
	return slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method) && r.Header.Get("Upgrade") == ""
}

func (s *Site) isOwnHost(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	// Browsers always name a host; a balancer's health check may not.
	if _, err := netip.ParseAddr(host); err == nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	return slices.ContainsFunc(s.Hosts, func(own string) bool { return matchesHost(own, host) })
}

// shareWith adds CORS headers. Cookies are not shared: another site sends the token itself.
func shareWith(origin string, next http.Handler, w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Location, Link, Worldtick-Server")
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		next.ServeHTTP(w, r)
		return
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Worldtick-Session")
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
}
