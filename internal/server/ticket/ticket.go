// Package ticket signs and reads tickets: short-lived JWTs that let one visitor
// play or watch. The server's token is the HS256 key, so any JWT library can
// make one. python/worldtick/_ticket.py writes the same claims.
package ticket

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	version  = 1
	audience = "worldtick"
	// MaxVisitorBytes bounds a visitor's name.
	MaxVisitorBytes = 256
	// StrongKeyBytes is the length below which a token may be guessed from a ticket.
	StrongKeyBytes = 32
	longestLimit   = 365 * 24 * time.Hour
)

// ErrNotATicket means that the text does not have the form of a JWT.
var ErrNotATicket = errors.New("that is neither this server's token nor a ticket")

// Ticket is what a visitor may do.
type Ticket struct {
	// ID differs between any two tickets. Parse sets it.
	ID string
	// Visitor names the holder, who can have one session at a time. Empty means this ticket alone.
	Visitor string
	// Watch makes it a spectator's ticket: for Session, or for any if that is empty.
	Watch   bool
	Session string
	// Expires is the latest moment to come in.
	Expires time.Time
	// TimeLimit is how long the holder may play or watch in all; 0 for no limit.
	TimeLimit time.Duration
}

type claims struct {
	jwt.RegisteredClaims
	Version   int     `json:"ver"`
	Scope     string  `json:"scope"`
	Session   string  `json:"session,omitempty"`
	TimeLimit float64 `json:"time_limit,omitempty"`
}

// Sign returns the ticket as text.
func (t *Ticket) Sign(token string) (string, error) {
	c := claims{Version: version, Scope: "play", Session: t.Session, TimeLimit: t.TimeLimit.Seconds()}
	c.ID, c.Subject, c.Audience = rand.Text(), t.Visitor, jwt.ClaimStrings{audience} //nolint:forbidigo // The server never signs.
	// A JWT counts whole seconds. Rounding down could end a short ticket at once.
	c.ExpiresAt = jwt.NewNumericDate(t.Expires.Add(time.Second - 1))
	if t.Watch {
		c.Scope = "watch"
	}
	if err := c.check(); err != nil {
		return "", err
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString([]byte(token))
}

// Parse checks a ticket's signature and claims. It leaves Expires to the caller,
// since an expired ticket still covers the session that it began.
func Parse(text, token string, now time.Time) (*Ticket, error) {
	var c claims
	parsed, err := jwt.ParseWithClaims(text, &c, func(*jwt.Token) (any, error) { return []byte(token), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithoutClaimsValidation())
	switch {
	case parsed == nil || parsed.Header == nil:
		return nil, ErrNotATicket
	case errors.Is(err, jwt.ErrTokenMalformed):
		return nil, errors.New("the ticket is damaged, or one of its claims has the wrong type")
	case err != nil:
		return nil, errors.New("the ticket was not signed with this server's token (HS256)")
	case c.NotBefore != nil && now.Before(c.NotBefore.Time):
		return nil, errors.New("the ticket is not valid yet")
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	return &Ticket{
		// Decoded, because base64 can spell one signature in several ways.
		ID: fmt.Sprintf("%x", parsed.Signature), Visitor: c.Subject, Watch: c.Scope == "watch", Session: c.Session,
		Expires: c.ExpiresAt.Time, TimeLimit: time.Duration(c.TimeLimit * float64(time.Second)),
	}, nil
}

func (c *claims) check() error {
	switch {
	case len(c.Audience) != 1 || c.Audience[0] != audience:
		return fmt.Errorf("a ticket's aud must be %q", audience)
	case c.Version != version:
		return fmt.Errorf("this server reads tickets whose ver is %d, not %d", version, c.Version)
	case c.ExpiresAt == nil:
		return errors.New("a ticket needs exp, the time when it expires")
	case c.Scope != "play" && c.Scope != "watch":
		return fmt.Errorf("a ticket's scope is play or watch, not %.32q", c.Scope)
	case c.Scope == "play" && c.Session != "":
		return errors.New("only a ticket to watch can name a session")
	case len(c.Subject) > MaxVisitorBytes:
		return fmt.Errorf("a visitor's name can have %d bytes at most", MaxVisitorBytes)
	case c.TimeLimit != 0 && (c.TimeLimit < time.Millisecond.Seconds() || c.TimeLimit > longestLimit.Seconds()):
		return fmt.Errorf("a ticket's time limit is %v seconds; it must be between a millisecond and a year", c.TimeLimit)
	}
	return nil
}
