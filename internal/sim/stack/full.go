package stack

import (
	"bytes"
	"cmp"
	"crypto/sha256"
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
	"github.com/worldtick/worldtick/internal/stream/codec"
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

	wrapEncoder func(codec.Encoder, codec.Config) codec.Encoder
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
			Config: config, Model: options.Model, Models: options.Models, Clock: options.Clock, Random: options.Random,
			Logger: options.Logger, Observers: options.Observers, Net: host, NewEncoder: s.takingTurns(options.EncodeTime),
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

// Status is what a balancer sees, and the model's time.
func (s *full) Status() session.Status {
	response := httptest.NewRecorder()
	s.Handler().ServeHTTP(response, s.readiness)
	var status session.Status
	_ = json.Unmarshal(response.Body.Bytes(), &status) // with no counts the audit fails
	status.ModelBusy = s.ModelBusy()
	return status
}

func (c *Caller) url(path string) string {
	address := url.URL{Scheme: "http", Host: network.ServerIP.String(), Path: path, RawQuery: url.Values{"label": {c.Name}}.Encode()}
	return address.String()
}

func (c *Caller) newRequest(method, path string, body []byte) *http.Request {
	request := httptest.NewRequest(method, c.url(path), bytes.NewReader(body))
	address := network.ClientIP(c.Client)
	if c.Visitor != "" {
		name := sha256.Sum256([]byte(c.Visitor))
		address = netip.AddrFrom4([4]byte{11, name[0], name[1], name[2]})
	}
	request.RemoteAddr = netip.AddrPortFrom(address, 50000).String()
	return request
}

// fields returns what an offer and a hello have in common.
func (c *Call) fields(kind string) map[string]any {
	return map[string]any{"type": kind, "resume_token": c.Resume, "place_token": c.Place, "seed": c.Seed, "inputs": c.Inputs}
}

// request carries one POST over the caller's link to the handler, and its answer back.
func (s *full) request(caller Caller, path, mediaType string, body []byte, done func(*httptest.ResponseRecorder)) {
	up, down := caller.streams()
	up.Send(func() {
		request := caller.newRequest(http.MethodPost, path, body)
		request.Header.Set("Content-Type", mediaType)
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
		answered(s.readAnswer(response.Body.Bytes()))
	})
}

// readAnswer takes an answer or a refusal, from either transport.
func (s *full) readAnswer(body []byte) (_ Answer, sdp string) {
	var fields struct {
		Type, SDP   string
		Code        reply.Code
		SessionID   string `json:"session_id"`
		ResumeToken string `json:"resume_token"`
		PlaceToken  string `json:"place_token"`
	}
	if json.Unmarshal(body, &fields) != nil || fields.Type != "answer" {
		return Answer{Refusal: cmp.Or(fields.Code, reply.Failed)}, ""
	}
	number, _, _ := strings.Cut(fields.SessionID, "-")
	id, _ := strconv.Atoi(number)
	s.sessionIDs[id] = fields.SessionID
	return Answer{Session: id, ResumeToken: fields.ResumeToken, PlaceToken: fields.PlaceToken}, fields.SDP
}

func (s *full) watch(call *Call, offer string, answered func(answer Answer, sdp string)) {
	path := strings.TrimSuffix("/whep/"+s.sessionIDs[call.Watch], "/")
	s.request(call.Caller, path, "application/sdp", []byte(offer), func(response *httptest.ResponseRecorder) {
		if response.Code != http.StatusCreated {
			answered(s.readAnswer(response.Body.Bytes()))
			return
		}
		answered(Answer{Session: call.Watch}, response.Body.String())
	})
}

func (s *full) Dial(call Call) (Line, error) {
	if call.WebSocket {
		return s.dialSocket(call), nil
	}
	host, known := s.hosts[call.Client]
	if !known {
		var err error
		if host, err = s.network.AddClient(call.Client, call.Link); err != nil {
			return nil, err
		}
		s.hosts[call.Client] = host
	}
	peer, err := browser.New(s.loop, call.Lane+2, host, call.Page, call.Watch != 0, call.Sound)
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
		offer := call.fields("offer")
		offer["sdp"] = sdp
		body, _ := json.Marshal(offer)
		s.offer(call.Caller, body, answered)
	})
	if err != nil {
		peer.Vanish()
		return nil, err
	}
	return peer, nil
}
