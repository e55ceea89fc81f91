package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/worldtick/worldtick/internal/server/slots"
)

const (
	maxHeaderBytes = 64 << 10
	// lastAnswers is how long requests under way may take once the sessions are closed.
	lastAnswers = time.Second
)

// ErrUnprotected is the refusal to face a network with no token.
var ErrUnprotected = errors.New("anyone who reaches it could use this machine; give a token with --token-file, or say --allow-anonymous")

// Listen opens the configured address for HTTP and media, to be given to Serve.
func (s *Server) Listen() (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", s.config.Listen)
	if err != nil {
		return nil, wrongSetting("listen", "%w", err)
	}
	if !address.IP.IsLoopback() && !s.config.HasToken() && !s.config.AllowAnonymous {
		return nil, fmt.Errorf("%s is not a loopback address, so %w", s.config.Listen, ErrUnprotected)
	}
	port, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w; stop what is using it, or choose another port with --listen (port 0 takes a free one)", err)
	} else if err != nil {
		return nil, err
	}
	listener, err := s.media.Share(port)
	if err != nil {
		_ = port.Close()
		return nil, err
	}
	return listener, nil
}

// Share is Listen for a port that the caller has opened, on the network in Options.
func (s *Server) Share(port net.Listener) (net.Listener, error) { return s.media.Share(port) }

// URL returns where a browser on this machine finds the page.
func (s *Server) URL(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(s.config.Listen)
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	page := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(address.Port)), Path: s.config.prefix()}
	if s.certificate != nil {
		page.Scheme = "https"
	}
	return page.String()
}

// Serve is Run with HTTP on a listener from Listen. When ctx ends it drains:
// nobody more is admitted, and players have DrainTimeout to finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:           s.handler,
		ReadHeaderTimeout: s.config.HeaderTimeout,
		ReadTimeout:       s.config.RequestTimeout,
		WriteTimeout:      s.config.RequestTimeout,
		IdleTimeout:       s.config.KeepAliveTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnContext:       slots.ConnContext,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	listener = slots.Listener(listener, slots.NewPool(s.clock, s.config.MaxConnections, connectionGrace))
	if s.certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: s.certificate.current, MinVersion: tls.VersionTLS12})
	}
	sessions, endSessions := context.WithCancel(context.WithoutCancel(ctx))
	defer endSessions()
	webDone := make(chan error, 1)
	go func() {
		defer endSessions()
		webDone <- web.Serve(listener)
	}()
	stopDraining := context.AfterFunc(ctx, func() {
		defer endSessions()
		s.drain(sessions)
	})
	defer stopDraining()

	err := s.runUntilShutdown(sessions)
	closing, cancel := s.clock.WithTimeout(context.WithoutCancel(ctx), lastAnswers)
	defer cancel()
	if web.Shutdown(closing) != nil {
		_ = web.Close()
	}
	if webErr := <-webDone; !errors.Is(webErr, http.ErrServerClosed) && !errors.Is(webErr, net.ErrClosed) {
		return errors.Join(err, webErr)
	}
	return err
}

// runUntilShutdown is Run, except that it gives up on a model or a connection that does not close in time.
func (s *Server) runUntilShutdown(ctx context.Context) error {
	done := make(chan error, 1)
	go func() { done <- s.Run(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	if s.config.ShutdownTimeout == 0 {
		return <-done
	}
	limit := s.clock.Timer(s.config.ShutdownTimeout)
	defer limit.Stop()
	select {
	case err := <-done:
		return err
	case <-limit.C:
		s.log.Warn("stopping without waiting any longer for the model to close", "shutdown_timeout", s.config.ShutdownTimeout)
		return nil
	}
}

func (s *Server) drain(ctx context.Context) {
	drained := s.Drain()
	s.log.Info("draining", "sessions", s.manager.Status().Active, "drain_timeout", s.config.DrainTimeout)
	limit := s.clock.Timer(s.config.DrainTimeout)
	defer limit.Stop()
	select {
	case <-drained:
	case <-limit.C:
	case <-ctx.Done():
	}
}
