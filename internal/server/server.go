// Package server is the HTTP server: routes, the page, and the wiring between
// the transports and the session manager. Package core/server is its public face; here
// the network and the encoder can be injected too.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/server/metrics"
	"github.com/worldtick/worldtick/internal/server/page"
	"github.com/worldtick/worldtick/internal/server/slots"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/transport/rtc"
	"github.com/worldtick/worldtick/internal/transport/ws"
)

// Options are what a Server is made of. Apart from Config and Model, a zero field is the real thing.
type Options struct {
	Config Config
	Model  model.Model
	// Models, in place of Model, are copies of one model that share the players.
	Models     []model.Model
	Clock      clock.Clock
	Random     io.Reader
	Logger     *slog.Logger
	Observers  []session.Observer
	Net        rtc.Net
	NewEncoder codec.Factory
	// Stagger is the simulator's: see stream.Options.
	Stagger func(time.Duration) time.Duration
	// Debug, if set, answers under /debug/, behind the token.
	Debug http.Handler
	// Reloads tells the page that the model restarts whenever its source changes.
	Reloads bool
}

// Server serves one model. Call Run or Serve, once.
type Server struct {
	config  Config
	clock   clock.Clock
	log     *slog.Logger
	manager *session.Manager
	media   *rtc.Endpoint
	sockets *ws.Endpoint
	metrics *metrics.Metrics
	handler http.Handler

	token       *guard.Token
	certificate *certificate
	pageFiles   fs.FS
	proxies     guard.Proxies
	socketKey   string
	// An id lets anyone watch a session, while only its player has its key.
	sessionIDs, sessionKeys sessionIDs
	roster                  *roster
	uploadSlots, routeSlots *slots.Pool
	reloads                 bool
}

// New checks the configuration and reads the files that it names. It opens no socket and does not call the model.
func New(options Options) (*Server, error) {
	options.fillDefaults()
	config := options.Config
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Server{
		config: config, clock: options.Clock, log: options.Logger, roster: newRoster(options.Clock), reloads: options.Reloads,
		uploadSlots: slots.NewPool(options.Clock, config.MaxUploads, uploadGrace),
		routeSlots:  slots.NewPool(options.Clock, cmp.Or(config.MaxRouteCalls, math.MaxInt), routeGrace),
	}
	s.proxies, _ = config.proxies() // Validate has checked them.
	site, err := s.readFiles()
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(options.Random, s.sessionIDs[:]); err != nil {
		return nil, fmt.Errorf("reading the random source: %w", err)
	}
	s.sessionKeys = s.sessionIDs.another()
	s.socketKey = s.token.SocketKey(s.sessionKeys[:])
	site.SocketKey = s.socketKey
	s.metrics = metrics.New()
	s.manager, err = session.NewManager(session.Options{
		Config: config.Session, Model: options.Model, Models: options.Models, Clock: s.clock, Random: options.Random, Logger: s.log,
		Observers: append(slices.Clip(options.Observers), s.metrics.Observe, s.roster.observe),
	})
	if err != nil {
		return nil, err
	}
	s.media, err = rtc.New(config.Media, rtc.Options{
		Clock: s.clock, Net: options.Net, Logger: s.log, NewEncoder: options.NewEncoder, Random: options.Random,
		MaxMessageBytes: config.Session.MaxMessageBytes, Info: s.manager.Info, Stagger: options.Stagger,
	})
	if err != nil {
		return nil, err
	}
	s.sockets = ws.New(s.media.Streams, config.Session.MaxMessageBytes)
	s.metrics.Read(s.manager, s.media)
	s.handler = s.routes(site, options.Debug)
	return s, nil
}

func (o *Options) fillDefaults() {
	if o.Clock == nil {
		o.Clock = clock.New()
	}
	if o.Random == nil {
		o.Random = rand.Reader
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
}

// readFiles takes in the token, the page and the certificate, which adds to the site's names.
func (s *Server) readFiles() (site *guard.Site, err error) {
	secret, err := guard.ReadSecret(s.config.Token, s.config.TokenFile)
	if err != nil {
		return site, err
	}
	s.token = guard.NewToken(secret)
	s.pageFiles = page.Files
	if dir := s.config.WebDir; dir != "" {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return site, wrongSetting("web_dir", "%w", err)
		}
		if s.pageFiles = root.FS(); !isServed(s.pageFiles, page.Index) {
			return site, wrongSetting("web_dir", "%s has no %s, which is the page; a link to outside the folder does not count", dir, page.Index)
		}
	}
	if site, err = s.config.site(); err != nil || s.config.TLSCert == "" {
		return site, err
	}
	if s.certificate, err = loadCertificate(s.config.TLSCert, s.config.TLSKey, s.log); err != nil {
		return site, err
	}
	site.Hosts = append(site.Hosts, s.certificate.names()...)
	return site, nil
}

// Handler answers every route. It works while Run or Serve does.
func (s *Server) Handler() http.Handler { return s.handler }

// Run loads the model and runs its sessions. When ctx ends it tells the
// players, closes everything and returns. It fails if the first load does.
func (s *Server) Run(ctx context.Context) error {
	defer s.media.Close()
	ctx, stop := context.WithCancel(ctx)
	unfit := make(chan error, 1)
	go func() {
		err := s.checkFrameSize(ctx)
		if unfit <- err; err != nil {
			stop()
		}
	}()
	err := s.manager.Run(ctx)
	stop()
	return errors.Join(err, <-unfit)
}

// checkFrameSize waits for the model, and fails if no player could be sent its frames.
func (s *Server) checkFrameSize(ctx context.Context) error {
	if s.manager.WaitReady(ctx) != nil {
		return nil // Run has the cause.
	}
	info, _ := s.manager.Info()
	return codec.CheckSize(info.Width, info.Height)
}

// WaitReady returns when the model is loaded and warm.
func (s *Server) WaitReady(ctx context.Context) error { return s.manager.WaitReady(ctx) }

// Drain admits nobody more, and returns a channel that is closed when the last session has ended.
func (s *Server) Drain() <-chan struct{} { return s.manager.Drain() }

// Reload closes every session and starts the model again. The line is kept.
func (s *Server) Reload() { s.manager.Reload() }

// ModelBusy is the time that all workers together have spent in the model.
func (s *Server) ModelBusy() time.Duration { return s.manager.Status().ModelBusy }

// Link returns what is known of the network to a session's player.
func (s *Server) Link(session int) (rtc.LinkStats, bool) { return s.media.Link(session) }
