package server

import (
	"net/http"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

func (s *Server) serveOffer(w http.ResponseWriter, r *http.Request, c caller) error {
	if !c.mayPlay() {
		return errOnlyWatch
	}
	body := s.inTurn(r, c, r.Body, func() { stopReading(w) })
	defer body.Close()
	offer := s.config.newOffer()
	defer offer.discard()
	if err := s.config.readOffer(r, body, offer); err != nil {
		return err
	}
	body.Keep()
	var admitted answerBody
	answer, err := s.media.Answer(r.Context(), mediaOffer(r, offer.sdp), func(transport session.Transport) (conn rtc.Session, err error) {
		conn, admitted, err = s.admit(r, c, offer, transport)
		return conn, err
	})
	if err != nil {
		return err
	}
	admitted.SDP, admitted.Hint = answer.SDP, answer.Hint
	setSessionCookie(w, r, admitted.SessionKey)
	reply.JSON(w, http.StatusOK, admitted)
	return nil
}

func mediaOffer(r *http.Request, sdp string) rtc.Offer {
	return rtc.Offer{SDP: sdp, Host: r.Host, TLS: r.TLS != nil}
}
