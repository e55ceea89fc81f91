package server

import (
	"errors"
	"net/http"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const (
	// onlyIfFreeHeader is set by a balancer that has other servers to try. It
	// gets 503, on which balancers can retry, in place of 409 or a place in line.
	onlyIfFreeHeader = "Worldtick-Only-If-Free"
	maxLabelLength   = 64
)

type answerBody struct {
	SDP         string `json:"sdp"`
	Type        string `json:"type"`
	SessionID   string `json:"session_id"`
	ResumeToken string `json:"resume_token,omitempty"`
	// Hint is for the player to read if the connection then fails.
	Hint string `json:"hint,omitempty"`
}

func (s *Server) serveOffer(w http.ResponseWriter, r *http.Request) error {
	if hasUploads(r) {
		release, err := s.takeUploadSlot(r)
		if err != nil {
			return err
		}
		defer release()
	}
	offer, err := s.config.readOffer(r)
	if err != nil {
		return err
	}
	onlyIfFree := r.Header.Get(onlyIfFreeHeader) != "" && offer.resumeToken == ""
	var conn *session.Conn
	answer, err := s.media.Answer(r.Context(), mediaOffer(r, offer.sdp), func(transport session.Transport) (rtc.Session, error) {
		if onlyIfFree && !hasFreePlace(s.manager.Status()) {
			return nil, session.ErrFull
		}
		admitted, err := s.manager.Admit(session.Request{Transport: transport, Label: labelOf(r), Resume: offer.resumeToken, Inputs: offer.inputs})
		if err != nil {
			return nil, err
		}
		conn = admitted
		return conn, nil
	})
	if err != nil {
		refusal := s.refusalFor(err)
		if onlyIfFree && refusal.Code == reply.Full {
			refusal.Status = http.StatusServiceUnavailable
		}
		return refusal
	}
	reply.JSON(w, http.StatusOK, answerBody{answer.SDP, "answer", s.sessionIDs.of(conn.Session()), conn.ResumeToken(), answer.Hint})
	return nil
}

func mediaOffer(r *http.Request, sdp string) rtc.Offer {
	return rtc.Offer{SDP: sdp, Host: r.Host, TLS: r.TLS != nil}
}

// labelOf returns the client's own name for its session, for logs and traces.
func labelOf(r *http.Request) string {
	label := []rune(r.URL.Query().Get("label"))
	return string(label[:min(len(label), maxLabelLength)])
}

func (s *Server) refusalFor(err error) *reply.Refusal {
	if errors.Is(err, session.ErrNotReady) || errors.Is(err, rtc.ErrClosed) {
		return s.notReady()
	}
	for _, known := range []struct {
		err  error
		code reply.Code
	}{
		{rtc.ErrBadOffer, reply.Malformed},
		{rtc.ErrNoSession, reply.UnknownSession},
		{rtc.ErrTooManySpectators, reply.Full},
		{session.ErrFull, reply.Full},
		{session.ErrBadInputs, reply.BadInputs},
		{session.ErrUnknownResume, reply.UnknownResume},
	} {
		if errors.Is(err, known.err) {
			return reply.Refuse(known.code, "%v", err)
		}
	}
	return reply.Of(err)
}

// takeUploadSlot bounds the memory that uploads hold. A request with no body needs no slot.
func (s *Server) takeUploadSlot(r *http.Request) (release func(), err error) {
	if r.ContentLength == 0 {
		return func() {}, nil
	}
	patience := s.clock.Timer(s.config.HeaderTimeout)
	defer patience.Stop()
	select {
	case s.uploadSlots <- struct{}{}:
		return func() { <-s.uploadSlots }, nil
	case <-patience.C:
	case <-r.Context().Done():
	}
	return nil, reply.Refuse(reply.NotReady, "max_uploads, which is %d, are under way; try again shortly", s.config.MaxUploads)
}
