package server

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/timeline"
)

// fakeModel declares itself and makes no rollout.
type fakeModel struct {
	info model.Info
	load func(context.Context) error
}

func newFakeModel() *fakeModel {
	return &fakeModel{
		info: model.Info{Name: "fake", Width: 16, Height: 16, Rate: timeline.FPS(16), Frames: 1},
		load: func(context.Context) error { return nil },
	}
}

func (m *fakeModel) Describe(context.Context) (model.Info, error) { return m.info, nil }
func (m *fakeModel) Load(ctx context.Context) error               { return m.load(ctx) }
func (m *fakeModel) Close() error                                 { return nil }

func (m *fakeModel) Start(context.Context, model.Start) (model.Rollout, error) {
	panic("these tests admit nobody")
}

func testConfig() Config {
	config := DefaultConfig()
	config.Listen, config.Media.Bind = "127.0.0.1:0", "127.0.0.1"
	return config
}

func newServer(t *testing.T, config Config, m model.Model) *Server {
	t.Helper()
	s, err := New(Options{Config: config, Model: m, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// inBackground runs work until the test ends.
func inBackground(t *testing.T, work func(context.Context) error) {
	done := make(chan error)
	go func() { done <- work(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func readyServer(t *testing.T, config Config, m model.Model) *Server {
	t.Helper()
	s := newServer(t, config, m)
	inBackground(t, s.Run)
	if err := s.WaitReady(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

// ask sends a request such as "GET /healthz", with headers such as "Origin: null".
func (s *Server) ask(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request := httptest.NewRequest(method, "http://127.0.0.1:8080"+path, strings.NewReader(body))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	answer := httptest.NewRecorder()
	s.Handler().ServeHTTP(answer, request)
	return answer
}

func expect(t *testing.T, answer *httptest.ResponseRecorder, status int, parts ...string) {
	t.Helper()
	if answer.Code != status {
		t.Errorf("got %d %s, want %d %s", answer.Code, answer.Body, status, http.StatusText(status))
	}
	for _, part := range parts {
		if !strings.Contains(answer.Body.String(), part) {
			t.Errorf("%s is missing from %s", part, answer.Body)
		}
	}
}

func writeFile(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
