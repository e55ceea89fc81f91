package rtc

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/stun/v4"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/stream"
)

const (
	// gatherTimeout bounds the wait for STUN and TURN servers.
	gatherTimeout = 2 * time.Second
	// flushTimeout bounds the wait for the last messages and frames.
	flushTimeout = 2 * time.Second
	// A connection that hears nothing for both of these has failed.
	disconnectedAfter, failedAfter = 5 * time.Second, 25 * time.Second
	keepAlive                      = 2 * time.Second
	// pion's defaults for these would turn one lost packet into a second's wait, or more.
	handshakeRetry = 250 * time.Millisecond
	// SCTP's first resend and its probe for a lost tail are both due after a second, unless this is less.
	minResend, maxResend = 400 * time.Millisecond, 997 * time.Millisecond
	minMessageBytes      = 1 << 20
	// alertTime lets SCTP's goroutine send the DTLS alert before its socket is closed.
	alertTime = time.Microsecond
)

// peer is one pion connection that sends video, and sound if both sides have it.
type peer struct {
	*link
	endpoint   *Endpoint
	offer      *parsedOffer
	routes     []route
	connection *webrtc.PeerConnection
	api        *webrtc.API
	sender     *webrtc.RTPSender
	// soundSender is nil unless sound was agreed.
	soundSender *webrtc.RTPSender
	format      stream.Format

	// These tell how far a failed connection came.
	answered           bool
	checked, nominated atomic.Bool
	connected, lost    *event.Once
	readers            sync.WaitGroup
	roaming            roaming
	// repairReader is nil unless RTX was agreed.
	repairReader *webrtc.RTPSender
}

// newPeer checks an offer as far as that is possible without answering it.
func (e *Endpoint) newPeer(offer Offer, player bool) (*peer, error) {
	format, _ := e.Streams.Format() // with no model, admission fails
	parsed, err := parseOffer(offer, player, format.Audio.Rate > 0)
	if err != nil {
		return nil, err
	}
	// Without servers of its own to use, the server only replies: it never
	// sends to an address just because an offer named it.
	servers, keep := e.ownServers(), 0
	if len(servers) > 0 {
		keep = maxCandidates
	}
	parsed.trimCandidates(keep)
	reach, err := e.ports.reach(parsed)
	if err != nil {
		return nil, err
	}
	p := &peer{endpoint: e, offer: parsed, routes: reach.routes, format: format, connected: event.New(), lost: event.New()}
	p.link = newLink(e, parsed.video, player)
	engine, err := mediaEngine(parsed)
	if err != nil {
		return nil, badOffer("%.200s", err)
	}
	p.api = webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithSettingEngine(p.settings(reach, len(servers) == 0)),
		webrtc.WithInterceptorRegistry(&interceptor.Registry{}))
	p.connection, err = p.api.NewPeerConnection(webrtc.Configuration{ICEServers: servers, Certificates: []webrtc.Certificate{e.certificate}})
	if err != nil {
		return nil, fmt.Errorf("making a connection: %w", err)
	}
	p.connection.OnConnectionStateChange(p.stateChanged)
	p.connection.OnICEConnectionStateChange(func(state webrtc.ICEConnectionState) {
		if state == webrtc.ICEConnectionStateConnected {
			p.nominated.Store(true)
		}
	})
	if err := p.takeOffer(); err != nil {
		p.close()
		return nil, badOffer("%.200s", err)
	}
	return p, nil
}

func (p *peer) settings(reach reach, lite bool) (s webrtc.SettingEngine) {
	e := p.endpoint
	s.LoggerFactory = pionLog{logger: e.Logger}
	s.SetNet(e.Net)
	s.SetLite(lite)
	s.SetICEUDPMux(reach.udp)
	s.SetICETCPMux(reach.tcp)
	s.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6, webrtc.NetworkTypeTCP4})
	s.SetIncludeLoopbackCandidate(true)
	s.SetIPFilter(e.ports.filter())
	s.DisableActiveTCP(true)
	s.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	// Firefox nominates every route that works, and uses the best of them.
	s.SetICEUseCandidateCheckPriority(true)
	s.SetICETimeouts(disconnectedAfter, failedAfter, p.hub.Period(keepAlive))
	s.SetSTUNGatherTimeout(gatherTimeout / 2)
	s.SetICEBindingRequestHandler(func(_ *stun.Message, local, remote ice.Candidate, _ *ice.CandidatePair) bool {
		p.checked.Store(true)
		return p.roaming.moved(e.Clock.Now(), local, remote)
	})
	// The DTLS client finishes last, so the other side has its keys before our first frame.
	if !p.offer.dtlsClient {
		_ = s.SetAnsweringDTLSRole(webrtc.DTLSRoleClient) // fails only for other roles
	}
	s.SetDTLSInsecureSkipHelloVerify(true) // ICE has proved the address
	s.SetDTLSRetransmissionInterval(p.hub.Period(handshakeRetry))
	s.SetSCTPRTOMin(minResend)
	s.SetSCTPRTOMax(maxResend)
	messageBytes := uint32(min(max(2*e.MaxMessageBytes, minMessageBytes), 1<<30))
	s.SetSCTPMaxMessageSize(messageBytes)
	s.SetSCTPMaxReceiveBufferSize(2 * messageBytes)
	return s
}

func (p *peer) takeOffer() error {
	text, err := p.offer.description.Marshal()
	if err != nil {
		return err
	}
	sendOnly := webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly}
	transceiver, err := p.connection.AddTransceiverFromTrack(track{webrtc.RTPCodecTypeVideo, p.bind}, sendOnly)
	if err != nil {
		return err
	}
	p.sender = transceiver.Sender()
	p.sender.Transport().ICETransport().OnSelectedCandidatePairChange(p.roaming.selected.Store)
	if p.offer.sound {
		if transceiver, err = p.connection.AddTransceiverFromTrack(track{webrtc.RTPCodecTypeAudio, p.bindSound}, sendOnly); err != nil {
			return err
		}
		p.soundSender = transceiver.Sender()
	}
	return p.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: string(text)})
}

func (p *peer) stateChanged(state webrtc.PeerConnectionState) {
	switch state {
	case webrtc.PeerConnectionStateConnected:
		p.connected.Fire()
	case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
		p.lost.Fire()
	default:
	}
}

func (p *peer) answer(ctx context.Context) (Answer, error) {
	answer, err := p.connection.CreateAnswer(nil)
	if err != nil {
		return Answer{}, badOffer("it cannot be answered: %.200s", err)
	}
	gathered := webrtc.GatheringCompletePromise(p.connection)
	if err := p.connection.SetLocalDescription(answer); err != nil {
		return Answer{}, badOffer("it cannot be answered: %.200s", err)
	}
	if err := p.readFeedback(); err != nil {
		return Answer{}, fmt.Errorf("listening for feedback: %w", err)
	}
	select {
	case <-gathered:
	case <-p.endpoint.Clock.After(p.hub.Period(gatherTimeout)):
		p.endpoint.Logger.Warn("a STUN or TURN server is slow or unreachable; run worldtick doctor")
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	text, err := announce(p.connection.LocalDescription().SDP, p.routes)
	p.answered = err == nil
	return Answer{SDP: stateLevel(text, p.format), Hint: p.unreachable()}, err
}

// readFeedback passes the client's RTCP to the link, until close.
func (p *peer) readFeedback() (err error) {
	p.reportTo(p.connection.WriteRTCP)
	p.readers.Go(func() { p.read(p.sender, false) })
	if p.soundSender != nil {
		p.readers.Go(func() { p.read(p.soundSender, true) })
	}
	rtx := p.sender.GetParameters().Encodings[0].RTX.SSRC
	if rtx == 0 {
		return nil
	}
	// Transport-wide feedback names the stream of the last packet received, which
	// may be RTX. pion hands that only to a sender of that stream, so make one.
	if p.repairReader, err = p.api.NewRTPSender(track{kind: webrtc.RTPCodecTypeVideo}, p.sender.Transport()); err != nil {
		return err
	}
	parameters := p.repairReader.GetParameters()
	parameters.Encodings[0].SSRC = rtx
	if err := p.repairReader.Send(parameters); err != nil {
		return err
	}
	p.readers.Go(func() { p.read(p.repairReader, true) })
	return nil
}

// await polls until done returns true, the connection is lost or flushTimeout has passed.
func (p *peer) await(done func() bool) {
	poll := p.hub.Period(10 * time.Millisecond)
	for range flushTimeout / poll {
		if p.lost.Fired() || done() {
			return
		}
		p.endpoint.Clock.Sleep(poll)
	}
}

func (p *peer) close() {
	p.link.close()
	if p.repairReader != nil {
		_ = p.repairReader.Stop()
	}
	_ = p.connection.SCTP().Stop()
	p.endpoint.Clock.Sleep(alertTime)
	if err := p.connection.GracefulClose(); err != nil {
		p.endpoint.Logger.Debug("closing a connection", "error", err)
	}
	p.readers.Wait()
}
