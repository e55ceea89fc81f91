package rtc

import (
	"strings"
	"testing"

	"github.com/benbjohnson/clock"
)

// A server's URL goes into WHEP's Link header, between angle brackets.
func FuzzICEServer(f *testing.F) {
	for _, url := range []string{
		"stun:a.example", "turns:[::1]:5349?transport=tcp", "turn:me:hunter2@a.example", "http://a.example", "turn:a.example#>", "turn:[::1]3478",
	} {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		config := DefaultConfig()
		config.ICEServers, config.TURNSecretFile = []string{url}, "secret"
		if err := config.Validate(); err != nil {
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error has the password: %v", err)
			}
			return
		}
		if strings.ContainsAny(url, "<>@\"\r\n ") {
			t.Errorf("%q is accepted", url)
		}
		e := &Endpoint{Options: Options{Clock: clock.NewMock()}, config: config, turnSecret: "sesame"}
		if server := e.ICEServers()[0]; (server.Credential == "") != strings.HasPrefix(url, "stun") {
			t.Errorf("%q is handed out as %+v", url, server)
		}
	})
}
