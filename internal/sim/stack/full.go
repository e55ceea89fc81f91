package stack

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/sim/browser"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
)

// full runs the real HTTP handler, WebRTC and the codec.
type full struct {
	*server.Server
	loop      *loop.Loop
	network   *network.Network
	readiness *http.Request
	// hosts are by client, and sessionIDs have the name that the server gave each session.
	hosts      map[int]network.Host
	sessionIDs map[int]string
}

// NewFull returns the server in full fidelity.
func NewFull(options Options) (Stack, error) {
	s := &full{loop: options.Loop, hosts: map[int]network.Host{}, sessionIDs: map[int]string{}}
	s.readiness = httptest.NewRequest(http.MethodGet, "http://"+network.ServerIP.String()+"/readyz", nil)
	var err error
	if s.network, err = network.New(options.Loop, networkLane, options.Packet); err != nil {
		return nil, err
	}
	host, err := s.network.AddServer()
	if err == nil {
		config := server.DefaultConfig()
		config.Session = options.Config
		s.Server, err = server.New(server.Options{
			Config: config, Model: options.Model, Clock: options.Clock, Random: options.Random,
			Logger: options.Logger, Observers: options.Observers, Net: host, NewEncoder: takingTurns(options.Loop, options.EncodeTime),
			Stagger: stagger,
		})
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// stagger moves a timer off round numbers, by an amount that differs with its length.
func stagger(d time.Duration) time.Duration { return d + 1009 + d/time.Millisecond%43 }

func (s *full) Close() { s.network.Close() }

// Status is what a balancer sees.
func (s *full) Status() session.Status {
	response := httptest.NewRecorder()
	s.Handler().ServeHTTP(response, s.readiness)
	var status session.Status
	_ = json.Unmarshal(response.Body.Bytes(), &status) // with no counts the audit fails
	return status
}

// request carries one POST over the caller's link to the handler, and its answer back.
func (s *full) request(caller Caller, path, mediaType string, body []byte, done func(*httptest.ResponseRecorder)) {
	up, down := caller.streams()
	up.Send(func() {
		address := url.URL{Scheme: "http", Host: network.ServerIP.String(), Path: path, RawQuery: url.Values{"label": {caller.Name}}.Encode()}
		request := httptest.NewRequest(http.MethodPost, address.String(), bytes.NewReader(body))
		request.Header.Set("Content-Type", mediaType)
		request.RemoteAddr = netip.AddrPortFrom(network.ClientIP(caller.Client), 50000).String()
		go func() {
			response := httptest.NewRecorder()
			s.Handler().ServeHTTP(response, request)
			down.Send(func() { done(response) })
		}()
	})
}

func (s *full) Post(caller Caller, body []byte, answered func(Answer)) {
	s.offer(caller, body, func(answer Answer, _ string) { answered(answer) })
}

func (s *full) offer(caller Caller, body []byte, answered func(answer Answer, sdp string)) {
	s.request(caller, "/api/webrtc/offer", "application/json", body, func(response *httptest.ResponseRecorder) {
		var accepted struct {
			SDP         string
			SessionID   string `json:"session_id"`
			ResumeToken string `json:"resume_token"`
		}
		if response.Code != http.StatusOK || json.Unmarshal(response.Body.Bytes(), &accepted) != nil {
			answered(refusalIn(response), "")
			return
		}
		number, _, _ := strings.Cut(accepted.SessionID, "-")
		id, _ := strconv.Atoi(number)
		s.sessionIDs[id] = accepted.SessionID
		answered(Answer{Session: id, ResumeToken: accepted.ResumeToken}, accepted.SDP)
	})
}

func (s *full) watch(call *Call, offer string, answered func(answer Answer, sdp string)) {
	path := strings.TrimSuffix("/whep/"+s.sessionIDs[call.Watch], "/")
	s.request(call.Caller, path, "application/sdp", []byte(offer), func(response *httptest.ResponseRecorder) {
		if response.Code != http.StatusCreated {
			answered(refusalIn(response), "")
			return
		}
		answered(Answer{Session: call.Watch}, response.Body.String())
	})
}

func refusalIn(response *httptest.ResponseRecorder) Answer {
	refusal := reply.Refusal{Code: reply.Failed}
	_ = json.Unmarshal(response.Body.Bytes(), &refusal) // any other body is a failure too
	return Answer{Refusal: refusal.Code}
}

func (s *full) Dial(call Call) (Line, error) {
	host, known := s.hosts[call.Client]
	if !known {
		var err error
		if host, err = s.network.AddClient(call.Client, call.Link); err != nil {
			return nil, err
		}
		s.hosts[call.Client] = host
	}
	peer, err := browser.New(s.loop, call.Lane+2, host, call.Page, call.Watch != 0)
	if err != nil {
		return nil, err
	}
	answered := func(answer Answer, sdp string) {
		if peer.Closed() {
			return
		}
		if call.Page.Answered(answer); !peer.Closed() && peer.Accept(sdp) != nil {
			call.Page.Ended()
		}
	}
	err = peer.Offer(func(sdp string) {
		if call.Watch != 0 {
			s.watch(&call, sdp, answered)
			return
		}
		body, _ := json.Marshal(map[string]any{"type": "offer", "sdp": sdp, "resume_token": call.Resume, "inputs": call.Inputs})
		s.offer(call.Caller, body, answered)
	})
	if err != nil {
		peer.Vanish()
		return nil, err
	}
	return peer, nil
}
