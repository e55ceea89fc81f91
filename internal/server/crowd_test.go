package server

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func file(input string, size int) fields {
	return fields{"input": input, "name": "../" + input + ".png", "media_type": "image/png", "size": size}
}

func TestFilesReachTheModelWhenTheirTurnComes(t *testing.T) {
	config, m := testConfig(), newPlayable()
	config.Session.MaxWaiting, config.MaxUploadBytes, config.DrainTimeout = 1, 300_000, 0
	s := newSite(t, config, m)
	first := s.visit(fields{})
	first.play()
	image := strings.Repeat("abc", 90_000)
	second := s.visit(fields{"seed": 7, "files": []fields{file("image", len(image)), file("mask", 2)}}).upload(image[:5]).upload(image[5:] + "xy")
	second.await("waiting")
	first.leave()
	second.await("admitted")
	second.send(fields{"type": "action", "event": "step"})
	second.await("format")
	start := <-m.starts
	for len(m.starts) > 0 {
		start = <-m.starts
	}
	if got := start.Inputs["image"].File; string(got.Data) != image || got.Name != "image.png" || string(start.Inputs["mask"].File.Data) != "xy" || start.Seed != 7 {
		t.Errorf("the model got %q of %d bytes, and the seed %d", got.Name, len(got.Data), start.Seed)
	}

	s.visit(fields{"files": []fields{file("image", 300_000), file("mask", 1)}}).await("refused", "upload_too_large")
	s.visit(fields{"files": []fields{file("image", 1)}}).upload("xy").await("refused", "malformed")
	s.visit(fields{"files": []fields{file("image", 10)}}).upload("GIF89a\xff\xff\xff").upload("\xff").await("waiting")
	s.visit(fields{"files": []fields{file("image", 13)}}).upload("GIF89a\xff\xff\xff\xff\x00\x00\x00").await("refused", "image_too_large", "65535x65535")
	s.visit(fields{"seed": 1.5}).await("refused", "whole number")
	s.visit(fields{"padding": strings.Repeat(" ", config.MaxOfferBytes)}).await("refused", "offer_too_large")
}

func (s site) open(sent string) net.Conn {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		s.t.Fatal(err)
	}
	context.AfterFunc(s.t.Context(), func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	_, _ = io.WriteString(conn, sent)
	return conn
}

func TestStalledUploadsGiveWay(t *testing.T) {
	t.Parallel()
	config := testConfig()
	config.MaxUploads, config.Session.MaxWaiting, config.DrainTimeout = 2, 5, 0
	s := newSite(t, config, newPlayable())
	large := strings.Repeat("x", 3*smallBody)
	overSocket := s.visit(fields{"files": []fields{file("image", 1<<20)}}).upload(large)
	overHTTP := s.open("POST /api/webrtc/offer HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000\r\n\r\n" + large)
	time.Sleep(uploadGrace)
	// One of these takes each slot, and neither is done until both have one.
	hello := fields{"files": []fields{file("image", len(large)+1)}}
	real := []visitor{s.visit(hello).upload(large), s.visit(hello).upload(large)}
	overSocket.await("refused", "stalled")
	if answer, _ := io.ReadAll(overHTTP); !strings.Contains(string(answer), "stalled") {
		t.Errorf("the stalled request got %q", answer)
	}
	for _, v := range real {
		v.upload("x").await("answer")
	}
}

func TestIdleConnectionsGiveWayToAHealthCheckButPlayersDoNot(t *testing.T) {
	t.Parallel()
	config := testConfig()
	config.MaxConnections, config.HeaderTimeout, config.Session.SilenceTimeout = 4, time.Hour, time.Hour
	s := newSite(t, config, newPlayable())
	quiet := s.visit(fields{})
	quiet.await("answer")
	for _, sent := range []string{"G", "GET / HTTP/1.1\r\n", "GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n", "POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"} {
		s.open(sent)
		s.open(sent)
	}
	if answer, err := io.ReadAll(s.open("GET /healthz HTTP/1.0\r\n\r\n")); !strings.Contains(string(answer), `"status":"ok"`) {
		t.Errorf("the health check got %q, %v", answer, err)
	}
	quiet.leave()
}

func TestAHungRouteGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, m := testConfig(), newFakeModel()
		config.MaxRouteCalls = 1
		m.info.Routes = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == modelRoutePath+"hang" {
				<-r.Context().Done()
			}
		})
		s := readyServer(t, config, m)
		go s.ask("POST /api/session/hang", "")
		synctest.Wait()
		began := time.Now()
		expect(t, s.ask("POST /api/session/a", ""), 200)
		if waited := time.Since(began); waited != routeGrace {
			t.Errorf("it waited %v", waited)
		}
	})
}

type neverCloses struct {
	*fakeModel
	released chan struct{}
}

func (m neverCloses) Close() error { <-m.released; return nil }

func TestShutdownIsBounded(t *testing.T) {
	config, m := testConfig(), neverCloses{newFakeModel(), make(chan struct{})}
	defer close(m.released)
	config.ShutdownTimeout = 50 * time.Millisecond
	s := newServer(t, config, m)
	listener, err := s.Listen()
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	go func() { _ = s.WaitReady(ctx); stop() }()
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	select {
	case <-done:
	case <-time.After(10 * time.Second):
		t.Error("Serve still waits for the model")
	}
}
