package ticket

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// FuzzParse signs whatever claims it is given, so that it gets past the signature.
func FuzzParse(f *testing.F) {
	f.Add(`{"aud":"worldtick","ver":1,"scope":"play","exp":2000000000,"sub":"ada","time_limit":60}`)
	f.Add(`{"aud":["worldtick"],"ver":1,"scope":"watch","exp":1e30,"nbf":"5","session":"1-a"}`)
	f.Fuzz(func(t *testing.T, claims string) {
		const key = "the server's token"
		encode, now := base64.RawURLEncoding.EncodeToString, time.Unix(1e9, 0)
		body := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(claims))
		signature, _ := jwt.SigningMethodHS256.Sign(body, []byte(key))
		for _, forged := range []string{claims, body + ".", body + "." + encode(signature[1:])} {
			if _, err := Parse(forged, key, now); err == nil {
				t.Errorf("%q passed with no good signature", forged)
			}
		}
		ticket, err := Parse(body+"."+encode(signature), key, now)
		if err == nil && (ticket.TimeLimit < 0 || ticket.TimeLimit > longestLimit || len(ticket.Visitor) > MaxVisitorBytes) {
			t.Errorf("%s gave %+v", claims, ticket)
		}
	})
}
