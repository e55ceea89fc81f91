package server

import (
	"io"
	"net/http"
	"time"

	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/slots"
)

const (
	// smallBody needs no upload slot.
	smallBody = 64 << 10
	// These are how long an upload or a connection may be idle while others wait for its slot.
	uploadGrace     = 2 * time.Second
	connectionGrace = time.Second
)

// takeSlot waits for header_timeout at most. The setting is the pool's size.
func (s *Server) takeSlot(r *http.Request, c caller, pool *slots.Pool, setting string, evict func()) (*slots.Slot, error) {
	ctx, cancel := s.clock.WithTimeout(r.Context(), s.config.HeaderTimeout)
	defer cancel()
	slot, err := pool.Take(ctx, c.visitor, evict)
	if err != nil {
		return nil, reply.Refuse(reply.NotReady, "the server is busy with as many requests as %s allows; try again shortly", setting)
	}
	return slot, nil
}

// inTurn returns a reader of an offer's body that takes an upload slot if it needs one. Close it.
func (s *Server) inTurn(r *http.Request, c caller, body io.Reader, evict func()) *slots.Reader {
	return &slots.Reader{Body: body, Free: smallBody, Take: func() (*slots.Slot, error) {
		return s.takeSlot(r, c, s.uploadSlots, "max_uploads", evict)
	}}
}

// stopReading makes a request's blocked read fail.
func stopReading(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Unix(1, 0))
}
