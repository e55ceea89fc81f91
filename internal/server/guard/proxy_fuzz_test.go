package guard

import (
	"net/http"
	"net/netip"
	"testing"
)

func FuzzForwardedFor(f *testing.F) {
	f.Add("203.0.113.9, 10.0.0.2")
	f.Add("[2001:db8::1%eth0]:80,,unknown")
	proxies := Proxies{netip.MustParsePrefix("10.0.0.0/8")}
	f.Fuzz(func(t *testing.T, claimed string) {
		for peer, header := range map[string]string{"192.0.2.7:1": claimed, "10.0.0.1:1": claimed + ", 192.0.2.7"} {
			request := &http.Request{RemoteAddr: peer, Header: http.Header{"X-Forwarded-For": {header}}}
			if got := proxies.Client(request); got != "192.0.2.7" {
				t.Errorf("with %q from %s, the client passes for %s", header, peer, got)
			}
		}
	})
}
