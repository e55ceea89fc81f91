package stack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/server"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/sim/browser"
	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

// full runs the real HTTP handler, WebRTC and the codec.
type full struct {
	*server.Server
	loop      *loop.Loop
	network   *network.Network
	readiness *http.Request
	settings  *scenario.Network
	inspector *inspect.Inspector
	// port is nil unless HTTP shares one with media, and web then serves it.
	port *network.Listener
	web  *http.Server
	// stoppingSince is 0 until the server is told to stop.
	stoppingSince atomic.Int64
	// hosts are by client, and so are dials, which counts its connections.
	hosts   map[int]network.Host
	dials   map[int]int
	doctors loop.Lane
	// sessionIDs have the name that the server gave each session.
	sessionIDs sync.Map

	wrapEncoder func(codec.Encoder, codec.Config) codec.Encoder
}

// NewFull returns the server in full fidelity.
func NewFull(options Options) (Stack, error) {
	s := &full{loop: options.Loop, hosts: map[int]network.Host{}, dials: map[int]int{}, settings: &options.Scenario.Server.Network}
	s.readiness = httptest.NewRequest(http.MethodGet, "http://"+network.ServerIP.String()+"/readyz", nil)
	var err error
	if s.network, err = network.New(options.Loop, networkLane, options.Packet); err != nil {
		return nil, err
	}
	s.inspector = inspect.New(options.Loop, options.Audit, options.Scenario, s.network)
	err = withMachine(s.network, s.settings, func(host network.Host, media rtc.Config) (err error) {
		config := server.DefaultConfig()
		config.Session, config.Media, config.AllowedHosts = options.Config, media, hostNames(options.Scenario)
		s.Server, err = server.New(server.Options{
			Config: config, Model: options.Model, Models: options.Models, Clock: options.Clock, Random: options.Random,
			Logger: s.inspector.Logger(options.Logger), Observers: options.Observers, Net: host, NewEncoder: s.takingTurns(options.EncodeTime),
			Stagger: stagger,
		})
		if err != nil || s.settings.Listen == "" {
			return err
		}
		return s.share(host)
	})
	if err != nil {
		s.network.Close()
		return nil, err
	}
	return s, nil
}

func hostNames(s *scenario.Scenario) (names []string) {
	for _, client := range s.Clients {
		name := strings.TrimSuffix((&url.URL{Host: client.Host}).Hostname(), ".")
		if _, err := netip.ParseAddr(name); err != nil && name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (s *full) share(host network.Host) (err error) {
	if s.port, err = host.Listen(s.settings.Listening()); err != nil {
		return err
	}
	shared, err := s.Share(s.port)
	if err == nil {
		s.web = &http.Server{Handler: s.Handler()} //nolint:gosec // only simulated clients reach it
		go func() { _ = s.web.Serve(shared) }()    // it ends with Close
	}
	return err
}

func (s *full) Run(ctx context.Context) error {
	context.AfterFunc(ctx, func() { s.stoppingSince.Store(int64(s.loop.Now())) })
	if s.web != nil {
		defer s.web.Close()
	}
	return s.Server.Run(ctx)
}

// stagger moves a timer off round numbers, by an amount that differs with its length.
func stagger(d time.Duration) time.Duration { return d + 1009 + d/time.Millisecond%43 }

func (s *full) Close() {
	s.inspector.Finish(func() string {
		response := httptest.NewRecorder()
		s.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://"+network.ServerIP.String()+"/metrics", nil))
		return response.Body.String()
	})
	s.network.Close()
}

func (s *full) Roam(client int) { s.network.Roam(client) }

// Status is what a balancer sees, and the model's time.
func (s *full) Status() session.Status {
	response := httptest.NewRecorder()
	s.Handler().ServeHTTP(response, s.readiness)
	var status session.Status
	_ = json.Unmarshal(response.Body.Bytes(), &status) // with no counts the audit fails
	status.ModelBusy = s.ModelBusy()
	return status
}

// fields returns what an offer and a hello have in common.
func (c *Call) fields(kind string) map[string]any {
	return map[string]any{"type": kind, "resume_token": c.Resume, "place_token": c.Place, "seed": c.Seed, "inputs": c.Inputs}
}

func (s *full) Post(caller Caller, body []byte, answered func(Answer)) {
	s.offer(&caller, body, true, func(answer Answer, _ string) { answered(answer) })
}

func (s *full) offer(caller *Caller, body []byte, raw bool, answered func(answer Answer, sdp string)) {
	exchange(caller, func() func() {
		at := s.loop.Now()
		r := s.serve(caller, s.newRequest(caller, http.MethodPost, "/api/webrtc/offer", "application/json", body))
		answer, said := s.readAnswer(r.body)
		var offer struct{ Type, SDP string }
		if json.Unmarshal(body, &offer) == nil && offer.Type == "offer" && offer.SDP != "" && r.status != 0 {
			s.inspector.Replied(inspect.Offer{Client: caller.Client, Host: s.hostOf(caller), SDP: offer.SDP, Raw: raw, At: at}, said)
		}
		return func() { answered(answer, said.SDP) }
	})
}

// readAnswer takes an answer or a refusal, from either transport.
func (s *full) readAnswer(body []byte) (Answer, inspect.Reply) {
	var fields struct {
		Type, SDP, Error, Hint string
		Code                   reply.Code
		SessionID              string `json:"session_id"`
		ResumeToken            string `json:"resume_token"`
		PlaceToken             string `json:"place_token"`
	}
	if json.Unmarshal(body, &fields) != nil || fields.Type != "answer" {
		code := cmp.Or(fields.Code, reply.Failed)
		return Answer{Refusal: code}, inspect.Reply{Code: string(code), Error: fields.Error}
	}
	number, _, _ := strings.Cut(fields.SessionID, "-")
	id, _ := strconv.Atoi(number)
	s.sessionIDs.Store(id, fields.SessionID)
	return Answer{Session: id, ResumeToken: fields.ResumeToken, PlaceToken: fields.PlaceToken}, inspect.Reply{SDP: fields.SDP, Hint: fields.Hint, Session: id}
}

func (s *full) idOf(session int) string {
	id, _ := s.sessionIDs.Load(session)
	text, _ := id.(string)
	return text
}

// watch serves a spectator's offer.
func (s *full) watch(caller *Caller, path, offer string, raw bool) (answer Answer, r response, seat *inspect.Seat) {
	at, seat := s.loop.Now(), s.inspector.AskForSeat()
	r = s.serve(caller, s.newRequest(caller, http.MethodPost, path, "application/sdp", []byte(offer)))
	said := inspect.Reply{SDP: string(r.body), Header: r.header}
	if r.status != http.StatusCreated {
		answer, said = s.readAnswer(r.body)
	}
	if r.status != 0 {
		s.inspector.Replied(inspect.Offer{Client: caller.Client, Host: s.hostOf(caller), SDP: offer, Raw: raw, Spectator: true, At: at}, said)
	}
	seat.Replied(said.Code)
	return answer, r, seat
}

func (s *full) Dial(call Call) (Line, error) {
	if s.dials[call.Client]++; call.WebSocket {
		return s.dialSocket(call), nil
	}
	host, err := s.hostFor(&call)
	if err != nil {
		return nil, err
	}
	var session int
	var arrivesAt netip.Addr
	overTCP, dial := call.Quirks.Has(scenario.NoUDP), s.dials[call.Client]
	if overTCP {
		host = host.WithTunnel(call.Lane, func() (net.Conn, error) { return s.port.Dial(call.address(), arrivesAt) })
	}
	inspector := s.inspector.NewPeer(call.Client, call.Name, call.Link, call.Watch != 0, overTCP, func() (stream.LinkStats, bool) {
		stats, known := s.Link(session)
		return stats, known && s.dials[call.Client] == dial
	})
	peer, err := browser.New(s.loop, call.Lane+2, host, call.Page, browser.PeerOptions{Watching: call.Watch != 0, Hears: call.Sound, Quirks: call.Quirks, Inspector: inspector})
	if err != nil {
		return nil, err
	}
	answered := func(answer Answer, sdp string) {
		if peer.Closed() {
			return
		}
		if session = answer.Session; overTCP {
			sdp, arrivesAt = s.throughTunnel(&call, sdp)
		}
		if call.Page.Answered(answer); !peer.Closed() && peer.Accept(sdp) != nil {
			call.Page.Ended()
		}
	}
	if err = peer.Offer(func(sdp string) { s.sendOffer(&call, sdp, answered) }); err != nil {
		peer.Vanish()
		return nil, err
	}
	return peer, nil
}

func (s *full) hostFor(call *Call) (host network.Host, err error) {
	host, known := s.hosts[call.Client]
	if !known {
		host, err = s.network.AddClient(call.Client, call.Link, s.wayOf(&call.Caller).udp)
		s.hosts[call.Client] = host
	}
	return host, err
}

func (s *full) sendOffer(call *Call, sdp string, answered func(answer Answer, sdp string)) {
	if call.Watch == 0 {
		offer := call.fields("offer")
		offer["sdp"] = sdp
		body, _ := json.Marshal(offer)
		s.offer(&call.Caller, body, false, answered)
		return
	}
	path := strings.TrimSuffix("/whep/"+s.idOf(call.Watch), "/")
	exchange(&call.Caller, func() func() {
		answer, r, _ := s.watch(&call.Caller, path, sdp, false)
		if answer.Refusal == "" {
			answer.Session = call.Watch
		}
		return func() { answered(answer, string(r.body)) }
	})
}

// throughTunnel leaves an answer with the tunnel as its one candidate, or with none if no TCP route works.
func (s *full) throughTunnel(call *Call, answer string) (_ string, arrivesAt netip.Addr) {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(answer)), func(line string) bool { return strings.HasPrefix(line, "a=candidate:") })
	for _, route := range inspect.RoutesIn(answer) {
		if arrivesAt = s.wayOf(&call.Caller).tcp(route.AddrPort); route.Protocol == "tcp" && arrivesAt.IsValid() {
			lines = append(lines, fmt.Sprintf("a=candidate:1 1 udp 1 %v %d typ host\r\n", network.TunnelMouth.Addr(), network.TunnelMouth.Port()))
			break
		}
	}
	return strings.Join(lines, ""), arrivesAt
}
