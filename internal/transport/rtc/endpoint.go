// Package rtc carries sessions over WebRTC. An Endpoint answers offers, and
// gives each session a session.Transport.
//
// A frame goes from a player (the Transport) to the session's stream.Stream,
// which encodes it, and on to each viewer's link, which paces, repairs and
// measures. pion supplies ICE, DTLS, SRTP and SCTP, inside a peer.
package rtc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/stdnet"
	"github.com/pion/webrtc/v4"
	"golang.org/x/time/rate"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// Net is a network: the machine's, or a virtual one.
type Net = transport.Net

// Options are what an Endpoint takes from its surroundings. A zero field means the real thing.
type Options struct {
	// Info describes the model. It is needed to answer offers.
	Info       func() (*model.Info, bool)
	Clock      clock.Clock
	Net        Net
	Logger     *slog.Logger
	NewEncoder codec.Factory
	// Stagger is the simulator's: see stream.Options.
	Stagger func(time.Duration) time.Duration
	// Random makes spectators' ids.
	Random io.Reader
	// MaxMessageBytes is the session's limit. The channel takes messages well
	// over it, so that the session can refuse them by name.
	MaxMessageBytes int
}

// The reasons for which a sound offer is refused.
var (
	ErrClosed            = stream.ErrClosed
	ErrNoSession         = stream.ErrNoSession
	ErrTooManySpectators = stream.ErrTooManySpectators
)

// Endpoint is the server's side of every WebRTC connection.
type Endpoint struct {
	Options
	// Streams may feed other transports too. Close closes it.
	Streams     *stream.Hub
	config      Config
	turnSecret  string
	certificate webrtc.Certificate
	ports       *ports
	failureLog  rate.Sometimes

	mu         sync.Mutex
	spectators map[string]*spectator
}

// New returns an Endpoint that has opened no port yet. Share opens them, or else the first offer.
func New(config Config, options Options) (*Endpoint, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	e := &Endpoint{Options: options, config: config, spectators: map[string]*spectator{}}
	e.failureLog.First, e.failureLog.Interval = 10, time.Minute
	var err error
	if err = e.fillDefaults(); err != nil {
		return nil, err
	}
	e.Streams = stream.NewHub(config.streams(), stream.Options{
		Info: e.Info, Clock: e.Clock, Logger: e.Logger, NewEncoder: e.NewEncoder, Stagger: e.Stagger,
	})
	if e.turnSecret, err = readSecret(config.TURNSecretFile); err != nil {
		return nil, err
	}
	if e.certificate, err = e.newCertificate(); err != nil {
		return nil, fmt.Errorf("making the DTLS certificate: %w", err)
	}
	if e.ports, err = newPorts(config, e.Options); err != nil {
		return nil, err
	}
	return e, nil
}

func (o *Options) fillDefaults() (err error) {
	if o.Clock == nil {
		o.Clock = clock.New()
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	if o.Random == nil {
		o.Random = rand.Reader
	}
	if o.Net == nil {
		if o.Net, err = stdnet.NewNet(); err != nil {
			return fmt.Errorf("listing the network interfaces: %w", err)
		}
	}
	return nil
}

// newCertificate makes one that outlasts the process; pion's default expires in a month.
func (e *Endpoint) newCertificate() (webrtc.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return webrtc.Certificate{}, err
	}
	now := e.Clock.Now()
	template := x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(100, 0, 0)}
	template.Subject.CommonName = "worldtick"
	certificate, err := webrtc.NewCertificate(key, template)
	if err != nil {
		return webrtc.Certificate{}, err
	}
	return *certificate, nil
}

// Close hangs up on everybody, after the flush that each connection is owed,
// and closes the ports. Close the sessions first, so that they can say why.
func (e *Endpoint) Close() {
	e.Streams.Close()
	e.ports.close()
}

// LinkStats describes a player's path, on any transport.
type LinkStats = stream.LinkStats

// Totals count over every transport.
type Totals = stream.Totals

// Totals returns the counts so far.
func (e *Endpoint) Totals() Totals { return e.Streams.Totals() }

// Links describes every connected player, in order of session.
func (e *Endpoint) Links() []LinkStats { return e.Streams.Links() }

// Link describes one session's player, if it is connected.
func (e *Endpoint) Link(session int) (LinkStats, bool) { return e.Streams.Link(session) }
