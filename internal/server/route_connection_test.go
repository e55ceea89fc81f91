package server

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener in memory, so that connections can age on virtual time.
type pipes struct {
	arrivals chan net.Conn
	close    func()
}

func newPipes() pipes {
	arrivals := make(chan net.Conn, 8)
	return pipes{arrivals, sync.OnceFunc(func() { close(arrivals) })}
}

func (p pipes) Close() error { p.close(); return nil }
func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.arrivals; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) get(path string) string {
	ours, theirs := net.Pipe()
	defer ours.Close()
	p.arrivals <- theirs
	_, _ = io.WriteString(ours, "GET "+path+" HTTP/1.0\r\nHost: localhost\r\n\r\n")
	answer, _ := io.ReadAll(ours)
	return string(answer)
}

func TestAConnectionIsNotIdleWhileTheModelAnswersIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, m := testConfig(), newFakeModel()
		config.MaxConnections = 1
		m.info.Routes = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(3 * connectionGrace)
			_, _ = io.WriteString(w, "worth the wait")
		})
		s, listener := newServer(t, config, m), newPipes()
		inBackground(t, func(ctx context.Context) error { return s.Serve(ctx, listener) })
		if err := s.WaitReady(t.Context()); err != nil {
			t.Fatal(err)
		}
		slow := make(chan string)
		go func() { slow <- listener.get("/api/session/slow") }()
		synctest.Wait()
		next := listener.get("/healthz")
		if first := <-slow; !strings.Contains(first, "worth the wait") || !strings.Contains(next, `"status":"ok"`) {
			t.Errorf("the route call got %q, and the request behind it %q", first, next)
		}
	})
}
