package guard

import "testing"

func TestWhatIsNotAHostOrAnOrigin(t *testing.T) {
	for _, text := range []string{"", "https://a.example", "a.example:80", "a.*.example", "*a.example", "a b"} {
		if host, err := ParseHost(text); err == nil {
			t.Errorf("%q is taken as the host %q", text, host)
		}
	}
	for _, text := range []string{"", "*", "null", "a.example", "https://a.example/app", "https://*.example", "ftp://a.example", "https://me@a.example"} {
		if origin, err := ParseOrigin(text); err == nil {
			t.Errorf("%q is taken as the origin %q", text, origin)
		}
	}
}

func FuzzHostsAndOrigins(f *testing.F) {
	for _, text := range []string{"Play.Example.com.", "*.example", "::1", "HTTP://a.example:80/", "https://[::1]:8443"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// An empty origin in the list would stand for every request that has none.
		if origin, err := ParseOrigin(text); err == nil && len(origin) < len("http://a") {
			t.Errorf("%q is taken as the origin %q", text, origin)
		}
		host, err := ParseHost(text)
		if err != nil {
			return
		}
		site := Site{Hosts: []string{host}}
		if !site.isOwnHost(host) || site.isOwnHost("other") && host != "*" && host != "other" {
			t.Errorf("%q, as %q, lets in the wrong names", text, host)
		}
	})
}
