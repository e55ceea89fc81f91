package guard

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/server/reply"
)

// Site keeps other people's pages from using a visitor's browser against the
// server: by posting across origins, or by pointing their own name at its address.
type Site struct {
	// Hosts are the server's names besides localhost and IP addresses, as ParseHost returns them.
	Hosts []string
	// Origins are other sites whose pages may call it, as ParseOrigin returns them.
	Origins []string
	// Policy is the content security policy.
	Policy string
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

// Protect checks each request's Host and Origin, and sets the headers that every answer carries.
func (s Site) Protect(next http.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", s.Policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Vary", "Origin")
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		switch {
		case !s.isOwnHost(host):
			reply.Error(w, reply.Refuse(reply.WrongHost,
				"this server does not answer to the name %.64q; use its IP address, or start it with that name in --allowed-hosts", host))
		case slices.Contains(s.Origins, origin):
			shareWith(origin, next, w, r)
		case sameOrigin.Check(r) != nil:
			reply.Error(w, reply.Refuse(reply.WrongOrigin,
				"a page from %.64q may not use this server; start it with that origin in --allowed-origins", origin))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s Site) isOwnHost(host string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	// Browsers always name a host; a balancer's health check may not.
	if _, err := netip.ParseAddr(host); err == nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	return slices.ContainsFunc(s.Hosts, func(own string) bool {
		suffix, isWildcard := strings.CutPrefix(own, "*")
		return own == host || isWildcard && strings.HasSuffix(host, suffix)
	})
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
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	w.WriteHeader(http.StatusNoContent)
}
