// Package guard decides which requests the server listens to: those with its
// token, for one of its own names, and from its own page.
package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/server/reply"
)

const (
	loginLasts    = 7 * 24 * time.Hour
	maxLoginBytes = 8 << 10
)

// Token lets in requests that carry a secret, or the cookie that a login sets.
type Token struct {
	required bool
	// cookieName differs between tokens, because one host's ports share their cookies.
	cookieName string
	// cookieValue is made from the secret, and does not give it away.
	cookieValue string
}

// NewToken returns a Token. An empty secret lets everyone in.
func NewToken(secret string) *Token {
	return &Token{secret != "", "worldtick_" + derive(secret, "name")[:8], derive(secret, "value")}
}

func derive(secret, purpose string) string {
	mac := hmac.New(sha256.New, []byte(purpose))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// isSecret compares digests, so that its time tells nothing of the secret, not even its length.
func (t *Token) isSecret(given string) bool {
	return t.isCookie(derive(given, "value"))
}

func (t *Token) isCookie(value string) bool {
	return hmac.Equal([]byte(value), []byte(t.cookieValue))
}

// Allows reports whether a request may use the routes that the token covers.
func (t *Token) Allows(r *http.Request) bool {
	if !t.required {
		return true
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return t.isSecret(strings.TrimSpace(given))
	}
	cookie, err := r.Cookie(t.cookieName)
	return err == nil && t.isCookie(cookie.Value)
}

// Require refuses requests without the token. It takes the token out of the
// others, so that a model's handler cannot log it.
func (t *Token) Require(next http.Handler) http.Handler {
	if !t.required {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !t.Allows(r) {
			refuse(w, `this server needs its token; send "Authorization: Bearer TOKEN", or open /login?token=TOKEN in the browser`)
			return
		}
		bare := r.Clone(r.Context())
		bare.Header.Del("Authorization")
		bare.Header.Del("Cookie")
		for _, cookie := range r.Cookies() {
			if cookie.Name != t.cookieName {
				bare.AddCookie(cookie)
			}
		}
		next.ServeHTTP(w, bare)
	})
}

// Login trades the token, from a link or a posted form, for a cookie. A link
// goes on to the page, which takes the token out of the address bar.
func (t *Token) Login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxLoginBytes)
	if t.required {
		// A token has no spaces, so these are the plus signs of one pasted into a link.
		if !t.isSecret(strings.ReplaceAll(r.FormValue("token"), " ", "+")) {
			refuseLogin(w, r)
			return
		}
		http.SetCookie(w, &http.Cookie{
			Name: t.cookieName, Value: t.cookieValue, Path: "/", MaxAge: int(loginLasts.Seconds()),
			HttpOnly: true, SameSite: http.SameSiteStrictMode,
			Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
		})
	}
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodPost {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// refuseLogin sends a person who followed a link on to the page, which explains and asks again.
func refuseLogin(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Redirect(w, r, "/#wrong-token", http.StatusSeeOther)
		return
	}
	refuse(w, "that is not this server's token")
}

func refuse(w http.ResponseWriter, why string) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="worldtick"`)
	reply.Error(w, reply.Refuse(reply.Unauthorized, "%s", why))
}
