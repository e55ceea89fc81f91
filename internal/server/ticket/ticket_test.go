package ticket

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const token = "secret"

func TestGoAndPythonSignTheSameTicket(t *testing.T) {
	want := &Ticket{Visitor: "zoë", Watch: true, Session: "1-ab", Expires: time.Now().Add(time.Hour), TimeLimit: 1500 * time.Millisecond}
	check := func(text string, err error) {
		t.Helper()
		got, parseErr := Parse(strings.TrimSpace(text), token, time.Now())
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Ticket{}, "ID"), cmpopts.EquateApproxTime(time.Minute)); err != nil || diff != "" {
			t.Errorf("%v, %v\n%s", err, parseErr, diff)
		}
	}
	check(want.Sign(token))
	python := exec.Command(needs.Python(t, "numpy"), "-B", "-c",
		`import worldtick; print(worldtick.ticket("secret\n", visitor="zo\xeb", watch="1-ab", expires=3600, time_limit=1.5))`)
	python.Dir = filepath.Join(needs.Root(), "python")
	text, err := python.Output()
	check(string(text), err)
}

func TestWhatIsNotAGoodTicket(t *testing.T) {
	now := time.Now()
	sign := func(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
		claims := jwt.MapClaims{"aud": "worldtick", "ver": 1, "scope": "play", "exp": now.Unix() + 60}
		maps.Copy(claims, changes)
		text, _ := jwt.NewWithClaims(method, claims).SignedString(key)
		return text
	}
	with := func(changes jwt.MapClaims) string { return sign(jwt.SigningMethodHS256, []byte(token), changes) }
	if _, err := Parse(with(nil), token, now); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"guess": "neither",
		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil): "not signed",
		sign(jwt.SigningMethodHS512, []byte(token), nil):                   "not signed",
		sign(jwt.SigningMethodHS256, []byte("other"), nil):                 "not signed",
		with(jwt.MapClaims{"aud": "shop"}):                                 "aud",
		with(jwt.MapClaims{"ver": 2}):                                      "ver is 1",
		with(jwt.MapClaims{"exp": nil}):                                    "needs exp",
		with(jwt.MapClaims{"nbf": now.Unix() + 30}):                        "not valid yet",
		with(jwt.MapClaims{"scope": "admin"}):                              "play or watch",
		with(jwt.MapClaims{"session": "1-ab"}):                             "only a ticket to watch",
		with(jwt.MapClaims{"time_limit": -1}):                              "time limit",
		with(jwt.MapClaims{"time_limit": "5m"}):                            "wrong type",
	} {
		if _, err := Parse(text, token, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
