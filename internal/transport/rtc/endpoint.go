// Package rtc carries sessions over WebRTC. An Endpoint answers offers, and
// gives each session a session.Transport that encodes its frames once for the
// player and any spectators.
//
// A frame goes from a player (the Transport) to the session's stream, which
// queues and encodes it, and on to each viewer's link, which paces, repairs and
// measures. pion supplies ICE, DTLS, SRTP and SCTP, inside a peer.
package rtc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"sync"

	"github.com/benbjohnson/clock"
	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/stdnet"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/stream/codec"
)

// Net is a network: the machine's, or a virtual one.
type Net = transport.Net

// Options are what an Endpoint takes from its surroundings. A zero field means the real thing.
type Options struct {
	Clock      clock.Clock
	Net        Net
	Logger     *slog.Logger
	NewEncoder codec.Factory
	// Random makes spectators' ids.
	Random io.Reader
	// MaxMessageBytes is the session's limit. The channel takes messages well
	// over it, so that the session can refuse them by name.
	MaxMessageBytes int
}

// ErrClosed is the answer to an offer after Close.
var ErrClosed = errors.New("the server is shutting down")

// Endpoint is the server's side of every WebRTC connection.
type Endpoint struct {
	Options
	config      Config
	turnSecret  string
	certificate webrtc.Certificate
	ports       *ports
	totals      counters

	closing chan struct{}
	running sync.WaitGroup

	mu         sync.Mutex
	closed     bool
	streams    map[int]*stream
	spectators map[string]*spectator
}

// New returns an Endpoint that has opened no port yet. Share opens them, or else the first offer.
func New(config Config, options Options) (*Endpoint, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	e := &Endpoint{
		Options: options, config: config, closing: make(chan struct{}),
		streams: map[int]*stream{}, spectators: map[string]*spectator{},
	}
	var err error
	if err = e.fillDefaults(); err != nil {
		return nil, err
	}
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
	if o.NewEncoder == nil {
		o.NewEncoder = codec.NewH264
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

// enter keeps Close waiting until running.Done, or reports that it is too late.
func (e *Endpoint) enter() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.running.Add(1)
	}
	return !e.closed
}

// Close hangs up on everybody, after the flush that each connection is owed,
// and closes the ports. Close the sessions first, so that they can say why.
func (e *Endpoint) Close() {
	e.mu.Lock()
	if !e.closed {
		e.closed = true
		close(e.closing)
	}
	e.mu.Unlock()
	e.running.Wait()
	e.ports.close()
}

// signal wakes the one reader of a channel of capacity 1.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// event is something that happens once.
type event struct {
	once sync.Once
	done chan struct{}
}

func newEvent() *event { return &event{done: make(chan struct{})} }

func (e *event) fire() { e.once.Do(func() { close(e.done) }) }

func (e *event) fired() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}
