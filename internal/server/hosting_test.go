package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func TestEmbeddersGetThePlayerAndNoMore(t *testing.T) {
	config := testConfig()
	config.Token, config.EmbedOrigins = longToken, []string{"https://*.Blog.example/", "http://localhost:*"}
	s := newSite(t, config, newPlayable())
	if policy := s.ask("GET /", "").Header().Get("Content-Security-Policy"); !strings.HasSuffix(policy, "frame-ancestors 'self' https://*.blog.example http://localhost:*") {
		t.Errorf("the policy is %q", policy)
	}
	for origin, allowed := range map[string]bool{
		"https://a.blog.example": true, "http://localhost:7860": true,
		"http://a.blog.example": false, "https://notblog.example": false, "https://a.blog.example:8443": false, "null": false,
	} {
		isShared := s.ask("GET /static/worldtick.js", "", "Origin: "+origin).Header().Get("Access-Control-Allow-Origin") == origin
		_, status := s.dial("/api/websocket", "Origin: "+origin)
		if isShared != allowed || (status == http.StatusSwitchingProtocols) != allowed {
			t.Errorf("%s: CORS is %v, and its WebSocket got %d", origin, isShared, status)
		}
	}
	const embedder = "Origin: https://a.blog.example"
	cookie, _, _ := strings.Cut(s.ask("GET /login?token="+longToken, "").Header().Get("Set-Cookie"), ";")
	s.visit(fields{}, "Cookie: "+cookie).await("answer")
	s.visit(fields{}, "Cookie: "+cookie, embedder).await("refused", "unauthorized")
	if s.ask("GET /metrics", "", embedder, bearer(longToken)).Header().Get("Access-Control-Allow-Origin") != "" {
		t.Error("an embedder can read the metrics")
	}
}

func TestOurOwnPageOpensItsSocketThroughAProxyThatChangesHost(t *testing.T) {
	s := newSite(t, testConfig(), newPlayable())
	var config struct {
		URL string `json:"websocket_url"`
	}
	_ = json.Unmarshal(s.ask("GET /api/ui/config", "").Body.Bytes(), &config)
	for path, want := range map[string]int{"/" + config.URL: 101, "/api/websocket?key=0": 403} {
		if _, status := s.dial(path, "Origin: https://hub.example"); status != want {
			t.Errorf("%s got %d", path, status)
		}
	}
}

func TestAPathPrefix(t *testing.T) {
	config := testConfig()
	config.Token, config.PathPrefix = longToken, "demo/play/"
	s := readyServer(t, config, newFakeModel())
	for _, path := range []string{"/demo/play/", "/demo/play/static/worldtick.js", "/demo/play/api/ui/config", "/healthz"} {
		expect(t, s.ask("GET "+path, ""), 200)
	}
	expect(t, s.ask("GET /demo/player", ""), 404)
	for path, want := range map[string]string{"/demo/play?watch": "/demo/play/?watch", "/demo/play/login?watch=7&token=" + longToken: "./?watch=7"} {
		if got := s.ask("GET "+path, "").Header().Get("Location"); got != want {
			t.Errorf("%s goes on to %q", path, got)
		}
	}
}

func TestVisitorsAreToldApartOnlyByTrustedProxies(t *testing.T) {
	for proxy, isTrusted := range map[string]bool{"127.0.0.0/8": true, "192.0.2.1": false} {
		config := testConfig()
		config.TrustedProxies, config.Session.MaxPerVisitor, config.Session.MaxWaiting = []string{proxy}, 1, 5
		s := newSite(t, config, newPlayable())
		s.visit(fields{}, "X-Forwarded-For: 2001:db8::1").await("answer")
		s.visit(fields{}, "X-Forwarded-For: 198.51.100.9, 2001:db8::2").await("refused", "visitor_limit")
		if other := s.visit(fields{}, "X-Forwarded-For: 198.51.100.9"); isTrusted {
			other.await("waiting")
		} else {
			other.await("refused", "visitor_limit")
		}
	}
}

func TestWHEPAnswersOptions(t *testing.T) {
	answer := readyServer(t, testConfig(), newFakeModel()).ask("OPTIONS /whep", "")
	if expect(t, answer, 200); answer.Header().Get("Accept-Post") != "application/sdp" {
		t.Errorf("the headers are %v", answer.Header())
	}
}

func TestASpectatorLearnsWhyASessionEnded(t *testing.T) {
	s := newSite(t, testConfig(), newPlayable())
	player := s.visit(fields{})
	id := player.play()["session_id"]
	spectator := s.visit(fields{"watch": id})
	spectator.await("answer")
	player.leave()
	reason := spectator.await("closed")["reason"].(string)
	s.visit(fields{"watch": id}).await("refused", "unknown_session", "reason "+reason)
}
