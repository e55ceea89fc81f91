package server

import (
	"errors"
	"net/http"
	"time"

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
	SDP         string  `json:"sdp,omitempty"`
	Type        string  `json:"type"`
	SessionID   string  `json:"session_id"`
	SessionKey  string  `json:"session_key"`
	ResumeToken string  `json:"resume_token,omitempty"`
	PlaceToken  string  `json:"place_token,omitempty"`
	ModelID     string  `json:"model_id"`
	TimeLimit   float64 `json:"time_limit_s"`
	// Hint is for the player to read if the connection then fails.
	Hint string `json:"hint,omitempty"`
}

// admit gives an offer, from either transport, its session.
func (s *Server) admit(r *http.Request, c caller, offer *offer, transport session.Transport) (*session.Conn, answerBody, error) {
	request, err := s.requestFor(c, offer)
	if err != nil {
		return nil, answerBody{}, err
	}
	request.Transport, request.Label = transport, labelOf(r)
	isNew := request.Resume == "" && request.Place == ""
	if isNew && r.Header.Get(onlyIfFreeHeader) != "" && isRunning(s.manager.Status()) && !hasFreePlace(s.manager.Status()) {
		refusal := s.refusalFor(session.ErrFull)
		refusal.Status = http.StatusServiceUnavailable
		return nil, answerBody{}, refusal
	}
	conn, err := s.manager.Admit(request)
	if err != nil {
		refusal := s.refusalFor(err)
		if refusal.Code == reply.Full && r.Header.Get(onlyIfFreeHeader) != "" {
			refusal.Status = http.StatusServiceUnavailable
		}
		return nil, answerBody{}, refusal
	}
	s.roster.record(c, conn, offer.handOverFiles())
	info, _ := s.manager.Info()
	return conn, answerBody{
		Type: "answer", SessionID: s.sessionIDs.of(conn.Session()), SessionKey: s.sessionKeys.of(conn.Session()),
		ResumeToken: conn.ResumeToken(), PlaceToken: conn.PlaceToken(),
		ModelID: describe(info).ID, TimeLimit: s.timeLimit(request.TimeLimit).Seconds(),
	}, nil
}

// requestFor holds an offer to what its caller may do. A ticket reaches only its own holder's session.
func (s *Server) requestFor(c caller, offer *offer) (request session.Request, err error) {
	request = session.Request{Resume: offer.resumeToken, Place: offer.placeToken, Inputs: offer.inputs, Seed: offer.seed, Visitor: c.visitor}
	if !offer.files.Empty() {
		request.LoadFiles = offer.files.Load
	}
	if c.ticket == nil {
		return request, nil
	}
	resumes, _ := s.roster.whose(c, request.Resume)
	returns, isOthers := s.roster.whose(c, request.Place)
	if isOthers {
		request.Place = ""
	}
	switch {
	case request.Resume != "" && !resumes:
		return request, session.ErrUnknownResume
	case c.expired && !resumes && !returns:
		return request, errExpired
	}
	request.MaxPerVisitor = 1
	left, err := s.roster.timeLeft(c)
	request.TimeLimit = s.timeLimit(left)
	return request, err
}

// timeLimit returns the shorter of a ticket's time and the server's limit, either of which may be 0 for none.
func (s *Server) timeLimit(left time.Duration) time.Duration {
	if limit := s.config.Session.TimeLimit; left == 0 || limit > 0 && limit < left {
		return limit
	}
	return left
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
		{session.ErrVisitorLimit, reply.VisitorLimit},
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
