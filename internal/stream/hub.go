// Package stream turns a session's frames into encoded video and sound, whatever
// carries them. Each session has one Stream, which encodes once for its player
// and all spectators. A transport takes part by implementing Viewer.
package stream

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// The reasons for which a Hub turns a viewer away.
var (
	ErrClosed            = errors.New("the server is shutting down")
	ErrNoSession         = errors.New("no such session is playing")
	ErrTooManySpectators = errors.New("the session has all the spectators that max_spectators allows")
)

// Config holds the settings that all transports share.
type Config struct {
	// The video's bitrate, in bits a second, follows the network within these.
	MinBitrate, StartBitrate, MaxBitrate int
	// KeyframeInterval is the least time between keyframes that a player asks for.
	KeyframeInterval time.Duration
	// MaxSpectators is for each session.
	MaxSpectators int
}

// Options are what a Hub takes from its surroundings. Apart from Info, a zero field means the real thing.
type Options struct {
	// Info describes the model, or reports that none is loaded.
	Info       func() (*model.Info, bool)
	Clock      clock.Clock
	Logger     *slog.Logger
	NewEncoder codec.Factory
	// Stagger lengthens a wait by a few nanoseconds. The simulator sets it,
	// because timers that fall on one instant of virtual time fire in any order.
	Stagger func(time.Duration) time.Duration
}

// Hub holds the streams of a server, and the goroutines of the transports that feed on them.
type Hub struct {
	Options
	Config Config
	Counts Counters

	closing *event.Once
	running sync.WaitGroup

	mu      sync.Mutex
	streams map[int]*Stream
}

// NewHub returns a Hub with no streams.
func NewHub(config Config, options Options) *Hub {
	options.Clock = cmp.Or(options.Clock, clock.New())
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.NewEncoder == nil {
		options.NewEncoder = codec.NewH264
	}
	config.StartBitrate = min(max(config.StartBitrate, config.MinBitrate), config.MaxBitrate)
	return &Hub{Options: options, Config: config, closing: event.New(), streams: map[int]*Stream{}}
}

// Period returns how long a timer that is meant to take d should run.
func (h *Hub) Period(d time.Duration) time.Duration {
	if h.Stagger == nil {
		return d
	}
	return h.Stagger(d)
}

// Settle lets a simulation finish what else happens at this instant. In a real server it does nothing.
func (h *Hub) Settle() { h.settle(0) }

// SettleLast also lets those go first who Settle at this instant.
func (h *Hub) SettleLast() { h.settle(time.Nanosecond) }

func (h *Hub) settle(extra time.Duration) {
	if h.Stagger != nil {
		h.Clock.Sleep(h.Stagger(extra))
	}
}

// Enter keeps Close waiting until Leave, or reports that it is too late.
func (h *Hub) Enter() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closing.Fired() {
		return false
	}
	h.running.Add(1)
	return true
}

// Leave undoes a successful Enter.
func (h *Hub) Leave() { h.running.Done() }

// Go starts a goroutine that Close waits for. Call it between Enter and Leave.
func (h *Hub) Go(run func()) { h.running.Go(run) }

// Closing is closed when connections should flush and hang up.
func (h *Hub) Closing() <-chan struct{} { return h.closing.Done() }

// Close ends every stream and connection, and waits for them.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closing.Fire()
	h.mu.Unlock()
	h.running.Wait()
}

// Format describes what the model makes.
type Format struct {
	Width, Height int
	FPS           float64
	// Audio is zero for a model with no sound.
	Audio model.Audio
}

// Format reports false while no model is loaded.
func (h *Hub) Format() (Format, bool) {
	info, ok := h.Info()
	if !ok {
		return Format{}, false
	}
	return Format{info.Width, info.Height, info.Rate.Float(), info.Audio}, true
}

// Of returns a session's stream, which it starts if need be. Call it between Enter and Leave.
func (h *Hub) Of(owner Session) *Stream {
	number := owner.Session()
	format, _ := h.Format()
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.streams[number]
	if s == nil {
		s = &Stream{hub: h, owner: owner, number: number, format: format, wake: event.NewWake(), ended: event.New()}
		h.streams[number] = s
		h.Go(s.run)
	}
	return s
}

// Seat reserves a spectator's seat in the session of that number or, given 0,
// the oldest one playing. The seat is held until the stream's Unseat.
func (h *Hub) Seat(session int) (*Stream, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	chosen := h.streams[session]
	for number, s := range h.streams {
		if session == 0 && s.hasPlayed() && (chosen == nil || number < chosen.number) {
			chosen = s
		}
	}
	if chosen == nil {
		return nil, ErrNoSession
	}
	if chosen.seats >= h.Config.MaxSpectators {
		return nil, ErrTooManySpectators
	}
	chosen.seats++
	return chosen, nil
}

// Unseat gives back a seat.
func (s *Stream) Unseat() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.seats--
}
