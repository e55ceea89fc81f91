// Package server puts a model in front of browsers: the player's page, WebRTC or a
// WebSocket, spectators, health checks and metrics, all on one port. It is what
// `worldtick serve` runs, for a program that has a model written in Go.
package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server"
)

// Options are what a Server is made of. Config and a model are required.
type Options struct {
	Config Config
	Model  model.Model
	// Clock defaults to the real one, and Logger to slog.Default.
	Clock  clock.Clock
	Logger *slog.Logger
	// Observers are told what sessions do. A profile.Profiler's Observe is one.
	Observers []session.Observer
	// Models, in place of Model, are copies of one model, such as one for each GPU.
	// A player goes to the least loaded, and one that is lost ends only its own sessions.
	Models []model.Model
}

// Server serves one model, once: with Listen and Serve, or with Handler and Run.
type Server struct{ core *server.Server }

// New checks the configuration and reads the files that it names.
func New(options Options) (*Server, error) {
	core, err := server.New(server.Options{
		Config: options.Config.internal(), Model: options.Model, Models: options.Models,
		Clock: options.Clock, Logger: options.Logger, Observers: options.Observers,
	})
	if err != nil {
		return nil, err
	}
	return &Server{core}, nil
}

// Listen opens Config.Listen for HTTP and for media. It refuses an address
// beyond loopback unless there is a token or Config.AllowAnonymous is set.
func (s *Server) Listen() (net.Listener, error) { return s.core.Listen() }

// Serve loads the model and answers on a listener from Listen. When ctx ends it
// admits nobody more, gives players Config.DrainTimeout to finish, closes
// everything and returns nil. It fails if the model does not load.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return s.core.Serve(ctx, listener)
}

// Handler returns the routes, for the root of an HTTP server of your own. WebRTC
// then goes over UDP only, and TLS and HTTP timeouts are up to that server.
func (s *Server) Handler() http.Handler { return s.core.Handler() }

// Run loads the model and runs the sessions that come in through Handler. When
// ctx ends it tells the players, closes everything and returns nil.
func (s *Server) Run(ctx context.Context) error { return s.core.Run(ctx) }

// WaitReady returns when the model is loaded and warm.
func (s *Server) WaitReady(ctx context.Context) error { return s.core.WaitReady(ctx) }
