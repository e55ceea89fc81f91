package server

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestHealthFollowsTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, loaded := newFakeModel(), make(chan struct{})
		m.load = func(context.Context) error { <-loaded; return nil }
		s := newServer(t, testConfig(), m)
		inBackground(t, s.Run)
		time.Sleep(20 * time.Minute)
		expect(t, s.ask("GET /healthz", ""), 200, `"runtime_ready":false`, `"phase":"loading"`)
		expect(t, s.ask("GET /readyz", ""), 503, "loading")
		expect(t, s.ask("GET /api/ui/config", ""), 200, `"phase":"loading"`, `"name":"fake"`)
		expect(t, s.ask("GET /", ""), 200, "main.js")

		close(loaded)
		synctest.Wait()
		expect(t, s.ask("GET /healthz", ""), 200, `{"status":"ok","runtime_ready":true,"session_active":false}`)
		expect(t, s.ask("GET /readyz", ""), 200)
		s.Drain()
		expect(t, s.ask("GET /healthz", ""), 200, "draining")
		expect(t, s.ask("GET /readyz", ""), 503, "draining")
	})
}

func TestAModelThatIgnoresItsLimitFailsTheHealthCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, unstuck := newFakeModel(), make(chan struct{})
		defer close(unstuck)
		m.load = func(context.Context) error { <-unstuck; return nil }
		s := newServer(t, testConfig(), m)
		go func() { _ = s.Run(t.Context()) }()
		time.Sleep(s.config.Session.LoadTimeout + time.Second)
		expect(t, s.ask("GET /healthz", ""), 503, `"status":"stuck"`)
		expect(t, s.ask("GET /readyz", ""), 503, "stuck")
	})
}

func TestUIConfig(t *testing.T) {
	expect(t, readyServer(t, testConfig(), newFakeModel()).ask("GET /api/ui/config", ""), 200,
		`"accepted_keys":[]`, `"adapter_module":null`, `"model_stylesheet":null`, `"events":[]`, `"ice_servers":[]`, `"heartbeat_ms":2000`)

	m := newFakeModel()
	m.info.Input.Keys = []input.Key{{Name: "w", Label: "Go"}, {Name: "space", Label: "Stop"}}
	m.info.Assets = fstest.MapFS{"adapter.js": {}, "adapter.css": {}}
	m.info.StartInputs = []model.StartInput{{Name: "seed", Kind: model.NumberInput, Min: 0, Max: math.Inf(1)}}
	expect(t, readyServer(t, testConfig(), m).ask("GET /api/ui/config", ""), 200,
		`"accepted_keys":["space","w"]`, `"adapter_module":"/model-static/adapter.js"`, `"model_stylesheet":"/model-static/adapter.css"`,
		`{"name":"seed","label":"","kind":"number","required":false,"default":0,"min":0}`)
}

func TestOnlyPlainFilesAreServed(t *testing.T) {
	config, m := testConfig(), newFakeModel()
	config.WebDir = t.TempDir()
	writeFile(t, config.WebDir, "request_session.html", "my page")
	writeFile(t, config.WebDir, "app.js", "my script")
	writeFile(t, config.WebDir, ".env", "secret")
	if err := os.Symlink(writeFile(t, t.TempDir(), "outside", "secret"), filepath.Join(config.WebDir, "link")); err != nil {
		t.Fatal(err)
	}
	m.info.Assets = fstest.MapFS{"images/a.svg": {Data: []byte("my picture")}, ".git/config": {Data: []byte("secret")}}
	s := readyServer(t, config, m)

	expect(t, s.ask("GET /", ""), 200, "my page")
	expect(t, s.ask("GET /model-static/images/a.svg", ""), 200, "my picture")
	expect(t, s.ask("GET /model-static/images/a.svg", "", "Range: bytes=3-"), 206, "picture")
	if kind := s.ask("GET /static/app.js", "").Header().Get("Content-Type"); !strings.Contains(kind, "javascript") {
		t.Errorf("a script is served as %q", kind)
	}
	for _, path := range []string{
		"/static/", "/static/.env", "/static/link", "/static/main.js", "/static/%2e%2e/outside",
		"/model-static/images", "/model-static/images/", "/model-static/.git/config", "/api/session/x",
	} {
		expect(t, s.ask("GET "+path, ""), 404)
	}
}

func TestModelRoutesHaveALimitAndNoToken(t *testing.T) {
	config, m := testConfig(), newFakeModel()
	config.Token, config.MaxUploadBytes = "secret", 10
	m.info.Routes = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %v", r.Method, r.URL.RequestURI(), body, r.Header)
	})
	s := readyServer(t, config, m)
	cookie, _, _ := strings.Cut(s.ask("GET /login?token=secret", "").Header().Get("Set-Cookie"), ";")
	expect(t, s.ask("PUT /api/session/a/b?c", "0123456789", "Authorization: Bearer secret"), 200, "PUT /api/session/a/b?c 0123456789 map[]")
	expect(t, s.ask("GET /api/session/a", "", "Cookie: theirs=1; "+cookie), 200, "map[Cookie:[theirs=1]]")
	expect(t, s.ask("PUT /api/session/a", "0123456789+", "Cookie: "+cookie), 413, "max_upload_bytes")
}

func TestEveryMetricIsInTheManual(t *testing.T) {
	s := readyServer(t, testConfig(), newFakeModel())
	expect(t, s.ask("POST /api/webrtc/offer", "{"), 400)
	scrape := s.ask("GET /metrics", "")
	expect(t, scrape, 200, `worldtick_offers_total{result="malformed",role="player"} 1`, "worldtick_ready 1", "go_goroutines")
	manual, err := os.ReadFile(filepath.Join(needs.Root(), "docs/guides/operations.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`# TYPE worldtick_(\w+)`).FindAllStringSubmatch(scrape.Body.String(), -1) {
		if !strings.Contains(string(manual), "`"+name[1]+"`") {
			t.Errorf("docs/guides/operations.md does not have the metric %s", name[1])
		}
	}
}
