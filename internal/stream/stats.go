package stream

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

// LinkStats describes the path to one session's player.
type LinkStats struct {
	Session    int
	Spectators int
	// RTT, Jitter and Loss (0 to 1, before repairs) are 0 until the player has
	// reported them. Over a WebSocket only RTT is known.
	RTT, Jitter time.Duration
	Loss        float64
	// Bitrate is the video sent, and Target what the path is thought to carry, in bits a second.
	Bitrate, Target int
	// Capacity is the bitrate at which the path was last full, or 0 if it never was.
	Capacity int
	// EncodeTime is the mean for the session's frames so far.
	EncodeTime time.Duration
}

// Totals count over all connections since the Hub was made.
type Totals struct {
	FramesEncoded, FramesDropped, Keyframes int64
	// BytesSent are those of video payload.
	Retransmissions, BytesSent int64
	// FailedConnections are offers that were answered and never connected.
	FailedConnections int64
}

// Counters are the Totals, for transports to add to.
type Counters struct {
	FramesEncoded, FramesDropped, Keyframes       atomic.Int64
	Retransmissions, BytesSent, FailedConnections atomic.Int64
}

// Totals returns the counts so far.
func (h *Hub) Totals() Totals {
	c := &h.Counts
	return Totals{
		c.FramesEncoded.Load(), c.FramesDropped.Load(), c.Keyframes.Load(),
		c.Retransmissions.Load(), c.BytesSent.Load(), c.FailedConnections.Load(),
	}
}

// Links describes every connected player, in order of session.
func (h *Hub) Links() []LinkStats {
	h.mu.Lock()
	sessions := slices.Sorted(maps.Keys(h.streams))
	h.mu.Unlock()
	var links []LinkStats
	for _, session := range sessions {
		if stats, ok := h.Link(session); ok {
			links = append(links, stats)
		}
	}
	return links
}

// Link describes one session's player, if it is connected.
func (h *Hub) Link(session int) (LinkStats, bool) {
	h.mu.Lock()
	s := h.streams[session]
	h.mu.Unlock()
	if s == nil {
		return LinkStats{}, false
	}
	s.mu.Lock()
	player, spectators, encodeTime := s.player, len(s.spectators), s.encodeTime
	s.mu.Unlock()
	if player == nil {
		return LinkStats{}, false
	}
	stats := player.Stats()
	stats.Session, stats.Spectators, stats.EncodeTime = session, spectators, encodeTime
	return stats, true
}

// Meter measures a bitrate over periods of a second or more.
type Meter struct {
	start time.Duration
	bytes int
	last  float64
}

// Add counts bytes that are sent now.
func (m *Meter) Add(now time.Duration, bytes int) {
	m.Bitrate(now)
	m.bytes += bytes
}

// Bitrate returns the bits a second of the latest whole period.
func (m *Meter) Bitrate(now time.Duration) float64 {
	if period := now - m.start; period >= time.Second {
		m.last = 8 * float64(m.bytes) / period.Seconds()
		m.start, m.bytes = now, 0
	}
	return m.last
}
