package guard

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func FuzzCredentials(f *testing.F) {
	const secret = "sesame"
	token := NewToken(secret)
	cookie := token.cookieName + "=" + token.cookieValue
	f.Add("Bearer "+secret, "theme=dark")
	f.Add("Bearer sesam", token.cookieName+"="+secret)
	f.Add("Basic abc", "theme=dark; "+cookie)
	f.Add("", cookie+"; "+cookie)
	f.Fuzz(func(t *testing.T, authorization, cookies string) {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header = http.Header{"Authorization": {authorization}, "Cookie": {cookies}}
		if _, err := token.Check(request, "", time.Now()); err != nil {
			return
		}
		if !strings.Contains(authorization, secret) && !strings.Contains(cookies, token.cookieValue) {
			t.Errorf("%q and %q were let in", authorization, cookies)
		}
		bare := token.Strip(request)
		if _, err := bare.Cookie(token.cookieName); err == nil || bare.Header.Get("Authorization") != "" {
			t.Errorf("a model's handler can see %v", bare.Header)
		}
	})
}
