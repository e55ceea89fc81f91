package server

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/server/guard"
)

func TestTheTokenCoversWhatCostsOrTells(t *testing.T) {
	config := testConfig()
	config.TokenFile = writeFile(t, t.TempDir(), "token", "\ufeffsecret\r\n")
	config.Media.ICEServers, config.Media.TURNSecretFile = []string{"turn:127.0.0.1:3478"}, config.TokenFile
	s := readyServer(t, config, newFakeModel())
	cookie, _, _ := strings.Cut(s.ask("GET /login?token=secret", "").Header().Get("Set-Cookie"), ";")
	name, _, _ := strings.Cut(cookie, "=")

	for route, whenAllowed := range map[string]int{
		"POST /api/webrtc/offer": 400, "POST /whep": 415, "POST /whep/1": 415, "DELETE /whep/spectators/x": 404,
		"GET /api/session/x": 404, "POST /api/session/x": 404, "GET /metrics": 200,
	} {
		for _, wrong := range []string{
			"Accept: */*", "Authorization: Bearer ", "Authorization: Bearer secre", "Authorization: Bearer secret2",
			"Authorization: Basic secret", "Authorization: secret", "Cookie: " + name + "=secret", "Cookie: " + name + "=",
		} {
			expect(t, s.ask(route, "", wrong), 401)
		}
		expect(t, s.ask(route+"?token=secret", ""), 401)
		for _, right := range []string{"Authorization: Bearer secret", "Authorization: bearer  secret", "Cookie: " + cookie} {
			expect(t, s.ask(route, "", right), whenAllowed)
		}
	}
	for _, route := range []string{"GET /", "GET /static/main.js", "GET /healthz", "GET /readyz"} {
		expect(t, s.ask(route, ""), 200)
	}
	expect(t, s.ask("GET /api/ui/config", ""), 200, `"login_required":true}`)
	expect(t, s.ask("GET /api/ui/config", "", "Cookie: "+cookie), 200, `"login_required":false`, `"credential"`)
}

func TestLogin(t *testing.T) {
	config := testConfig()
	config.Token = "secret"
	s := readyServer(t, config, newFakeModel())
	if wrong := s.ask("GET /login?token=guess", ""); wrong.Code != 401 || wrong.Header().Get("Set-Cookie") != "" {
		t.Errorf("a wrong token got %d %v", wrong.Code, wrong.Header())
	}
	link := s.ask("GET /login?token=secret", "", "X-Forwarded-Proto: https")
	cookie, err := http.ParseSetCookie(link.Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteStrictMode || link.Header().Get("Location") != "./" {
		t.Errorf("the link got %v", link.Header())
	}
	if strings.Contains(cookie.String(), "secret") {
		t.Errorf("the cookie %v holds the token", cookie)
	}
}

func TestATokenFileMustHoldOneToken(t *testing.T) {
	for text, want := range map[string]string{"": "is empty", " \n": "is empty", "hunter1\nhunter2\n": "one word"} {
		config := testConfig()
		config.TokenFile = writeFile(t, t.TempDir(), "token", text)
		if _, err := New(Options{Config: config, Model: newFakeModel()}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestHostsAndOrigins(t *testing.T) {
	config := testConfig()
	config.AllowedHosts, config.AllowedOrigins = []string{"Play.Example.com", "*.gpu.example"}, []string{"https://App.example:443/"}
	s := readyServer(t, config, newFakeModel())
	for host, want := range map[string]int{
		"localhost:9000": 200, "[::1]:80": 200, "192.0.2.7": 200, "play.example.COM.:443": 200, "a.gpu.example": 200,
		"other.example": 403, "localhost.other.example": 403, "notgpu.example": 403, "xplay.example.com": 403, "127.0.0.1.other.example": 403,
	} {
		expect(t, s.ask("GET /", "", "Host: "+host), want)
	}
	const offer, passed = "POST /api/webrtc/offer", 400
	for header, want := range map[string]int{
		"Origin: http://127.0.0.1:8080": passed, "Origin: https://app.example": passed, "Sec-Fetch-Site: same-origin": passed,
		"Origin: http://127.0.0.1:9999": 403, "Origin: http://app.example": 403, "Origin: null": 403, "Sec-Fetch-Site: cross-site": 403,
	} {
		expect(t, s.ask(offer, "{}", header), want)
	}
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "https://other.example": ""} {
		preflight := s.ask("OPTIONS /whep", "", "Origin: "+origin, "Access-Control-Request-Method: POST")
		if got := preflight.Header().Get("Access-Control-Allow-Origin"); got != want {
			t.Errorf("%s is allowed as %q", origin, got)
		}
	}
	if policy := s.ask("GET /", "").Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'self'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestListeningBeyondLoopbackNeedsAToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		config := testConfig()
		config.Listen = address
		if _, err := newServer(t, config, newFakeModel()).Listen(); !errors.Is(err, ErrUnprotected) {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func listening(t *testing.T, config Config) (address string) {
	s := newServer(t, config, newFakeModel())
	listener, err := s.Listen()
	if err != nil {
		t.Fatal(err)
	}
	inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, listener) })
	return listener.Addr().String()
}

func TestASlowRequestIsCutOff(t *testing.T) {
	config := testConfig()
	config.HeaderTimeout, config.RequestTimeout = 50*time.Millisecond, 100*time.Millisecond
	address := listening(t, config)
	for _, unfinished := range []string{"GET / HT", "POST /api/webrtc/offer HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"} {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, unfinished)
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the server kept waiting after %q", unfinished)
		}
	}
}

// writeCertificate makes a new key pair for play.example, dated so that the server sees a change.
func writeCertificate(t *testing.T, config *Config, folder string, age time.Duration) *x509.CertPool {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"play.example"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	config.TLSCert = writeFile(t, folder, "cert.pem", string(text))
	config.TLSKey = writeFile(t, folder, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	_ = os.Chtimes(config.TLSCert, time.Time{}, time.Now().Add(-age))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return roots
}

func TestTLSFollowsItsFiles(t *testing.T) {
	config, folder := testConfig(), t.TempDir()
	first := writeCertificate(t, &config, folder, time.Hour)
	address := listening(t, config)
	fetchPage := func(roots *x509.CertPool) {
		t.Helper()
		conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots, ServerName: "play.example"})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET / HTTP/1.0\r\nHost: play.example\r\n\r\n")
		if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "main.js") {
			t.Errorf("the answer is %s", answer)
		}
	}
	fetchPage(first)
	writeFile(t, folder, "cert.pem", "half written")
	fetchPage(first)
	fetchPage(writeCertificate(t, &config, folder, time.Minute))
}

// A token that was read as empty would switch the guard off.
func FuzzToken(f *testing.F) {
	for _, text := range []string{"secret\n", " \t", "two words", "a+b/c=", "naïve"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config := Config{Token: text}
		token, err := guard.ReadSecret(text, "")
		if err != nil || !config.HasToken() {
			return
		}
		request := &http.Request{Header: http.Header{}}
		gate := guard.NewToken(token)
		if _, err := gate.Check(request, "", time.Now()); err == nil {
			t.Errorf("%q lets everyone in", text)
		}
		request.Header.Set("Authorization", "Bearer "+token)
		if _, err := gate.Check(request, "", time.Now()); err != nil {
			t.Errorf("%q lets nobody in", text)
		}
	})
}
