// Package guard decides which requests the server listens to: those with its
// token or a ticket, for one of its own names, and from a page that it trusts.
package guard

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/ticket"
)

const (
	loginLasts    = 7 * 24 * time.Hour
	maxLoginBytes = 8 << 10
	maxTokenBytes = 4096
)

// ReadSecret returns the token in file, or else the one in text, or nothing if
// both are empty. Its errors never quote the token.
func ReadSecret(text, file string) (string, error) {
	const advice = "make one with: openssl rand -hex 32"
	place := "the token"
	if file != "" {
		data, err := textfile.Read(file, maxTokenBytes)
		if err != nil {
			return "", fmt.Errorf("token_file: %w", err)
		}
		text, place = string(data), "the token in "+file
	} else if text == "" {
		return "", nil
	}
	token := strings.TrimSpace(text)
	if token == "" {
		return "", fmt.Errorf("%s is empty; %s", place, advice)
	}
	if strings.ContainsFunc(token, func(char rune) bool { return char <= ' ' || char > '~' }) {
		return "", fmt.Errorf("%s must be one word of ASCII on one line; %s", place, advice)
	}
	return token, nil
}

// Token checks credentials: a secret, the cookie that a login sets, or a ticket that the secret signed.
type Token struct {
	secret string
	// cookieName differs between tokens, because one host's ports share their cookies.
	cookieName string
	// cookieValue is made from the secret, and does not give it away.
	cookieValue string
}

// NewToken returns a Token. An empty secret lets everyone in.
func NewToken(secret string) *Token {
	return &Token{secret, "worldtick_" + derive(secret, "name")[:8], derive(secret, "value")}
}

func derive(secret, purpose string) string {
	mac := hmac.New(sha256.New, []byte(purpose))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// SocketKey returns a Site's field of that name. Servers with one token share it, so
// a balancer may choose any of them. Without a token it is made from random.
func (t *Token) SocketKey(random []byte) string {
	return derive(cmp.Or(t.secret, string(random)), "socket")[:32]
}

// isSecret compares digests, so that its time tells nothing of the secret, not even its length.
func (t *Token) isSecret(given string) bool {
	return t.isCookie(derive(given, "value"))
}

func (t *Token) isCookie(value string) bool {
	return hmac.Equal([]byte(value), []byte(t.cookieValue))
}

// Check refuses a request that has no right to be here. Otherwise it returns the
// request's ticket, which may have expired, or nil if it may do anything.
// A credential that is not empty stands in for the request's own.
func (t *Token) Check(r *http.Request, credential string, now time.Time) (*ticket.Ticket, error) {
	if t.secret == "" {
		return nil, nil
	}
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if credential == "" && strings.EqualFold(scheme, "Bearer") {
		credential = strings.TrimSpace(bearer)
	}
	if credential == "" {
		// A browser sends one for each path under which it has logged in.
		for _, cookie := range r.CookiesNamed(t.cookieName) {
			if t.isCookie(cookie.Value) {
				return nil, nil
			}
		}
		return nil, ErrNoCredential
	}
	if t.isSecret(credential) {
		return nil, nil
	}
	held, err := ticket.Parse(credential, t.secret, now)
	if err != nil {
		return nil, reply.Refuse(reply.Unauthorized, "%v", err)
	}
	return held, nil
}

// ErrNoCredential is Check's refusal of a request that shows nothing at all.
var ErrNoCredential error = reply.Refuse(reply.Unauthorized,
	`this server needs its token or a ticket; send "Authorization: Bearer TOKEN", or open /login?token=TOKEN in the browser`)

// Strip returns a copy of a request without its credentials, so that a model's handler cannot log them.
func (t *Token) Strip(r *http.Request) *http.Request {
	bare := r.Clone(r.Context())
	if t.secret != "" {
		bare.Header.Del("Authorization")
		DropCookie(bare, t.cookieName)
	}
	return bare
}

// DropCookie removes one cookie from a request.
func DropCookie(r *http.Request, name string) {
	if _, err := r.Cookie(name); errors.Is(err, http.ErrNoCookie) {
		return
	}
	cookies := r.Cookies()
	r.Header.Del("Cookie")
	for _, cookie := range cookies {
		if cookie.Name != name {
			r.AddCookie(cookie)
		}
	}
}

// IsSecure reports whether the browser used HTTPS, here or at a proxy.
func IsSecure(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}

// Login trades the token, from a link or a posted form, for a cookie. A link
// goes on to the page, with the rest of its query.
func (t *Token) Login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxLoginBytes)
	w.Header().Set("Cache-Control", "no-store")
	// A token has no spaces, so these are the plus signs of one pasted into a link.
	isRight := t.secret == "" || t.isSecret(strings.ReplaceAll(r.FormValue("token"), " ", "+"))
	if isRight && t.secret != "" {
		// With no Path the cookie covers the folder of /login, whatever prefix a proxy has put before it.
		http.SetCookie(w, &http.Cookie{
			Name: t.cookieName, Value: t.cookieValue, MaxAge: int(loginLasts.Seconds()),
			HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: IsSecure(r),
		})
	}
	switch isLink := r.Method != http.MethodPost; {
	case isRight && isLink:
		redirectToPage(w, r, "")
	case isRight:
		w.WriteHeader(http.StatusNoContent)
	case isLink && strings.Contains(r.Header.Get("Accept"), "text/html"):
		redirectToPage(w, r, "#wrong-token") // The page explains, and asks again.
	default:
		reply.Error(w, reply.Refuse(reply.Unauthorized, "that is not this server's token"))
	}
}

// redirectToPage avoids http.Redirect, which would make the address absolute and lose a prefix.
func redirectToPage(w http.ResponseWriter, r *http.Request, fragment string) {
	query, page := r.URL.Query(), "./"
	if query.Del("token"); len(query) > 0 {
		page += "?" + query.Encode()
	}
	w.Header().Set("Location", page+fragment)
	w.WriteHeader(http.StatusSeeOther)
}
