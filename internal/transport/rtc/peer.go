package rtc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/sdp/v3"
	"github.com/pion/stun/v4"
	"github.com/pion/webrtc/v4"
)

// Timers here are slightly off round numbers, so that they do not fall on the
// same instant as pion's or the session's: then their order would be chance.
const (
	// gatherTimeout bounds the wait for STUN and TURN servers.
	gatherTimeout = 2*time.Second + 1013
	// flushTimeout bounds the wait for the last messages and frames.
	flushTimeout = 2*time.Second + 1019
	// A connection that hears nothing for both of these has failed.
	disconnectedAfter, failedAfter = 5 * time.Second, 25 * time.Second
	keepAlive                      = 2*time.Second + 1021
	// pion's defaults for these would turn one lost packet into a second's wait, or more.
	handshakeRetry = 250*time.Millisecond + 1031
	// SCTP's first resend and its probe for a lost tail are both due after a second, unless this is less.
	minResend, maxResend = 400 * time.Millisecond, 997 * time.Millisecond
	minMessageBytes      = 1 << 20
)

// peer is one pion connection that sends video.
type peer struct {
	endpoint   *Endpoint
	offer      *parsedOffer
	routes     []route
	connection *webrtc.PeerConnection
	api        *webrtc.API
	sender     *webrtc.RTPSender
	link       *link

	// These tell how far a failed connection came.
	answered           bool
	checked, nominated atomic.Bool
	connected, lost    *event
	readers            sync.WaitGroup
	// repairReader is nil unless RTX was agreed.
	repairReader *webrtc.RTPSender
}

// newPeer checks an offer as far as that is possible without answering it.
func (e *Endpoint) newPeer(offer Offer, player bool) (*peer, error) {
	parsed, err := parseOffer(offer, player)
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
	p := &peer{endpoint: e, offer: parsed, routes: reach.routes, connected: newEvent(), lost: newEvent()}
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
	s.SetICETimeouts(disconnectedAfter, failedAfter, keepAlive)
	s.SetSTUNGatherTimeout(gatherTimeout / 2)
	s.SetICEBindingRequestHandler(func(*stun.Message, ice.Candidate, ice.Candidate, *ice.CandidatePair) bool {
		p.checked.Store(true)
		return false
	})
	// The DTLS client finishes last, so the other side has its keys before our first frame.
	if !p.offer.dtlsClient {
		_ = s.SetAnsweringDTLSRole(webrtc.DTLSRoleClient) // fails only for other roles
	}
	s.SetDTLSInsecureSkipHelloVerify(true) // ICE has proved the address
	s.SetDTLSRetransmissionInterval(handshakeRetry)
	s.SetSCTPRTOMin(minResend)
	s.SetSCTPRTOMax(maxResend)
	messageBytes := uint32(min(max(2*e.MaxMessageBytes, minMessageBytes), 1<<30))
	s.SetSCTPMaxMessageSize(messageBytes)
	s.SetSCTPMaxReceiveBufferSize(2 * messageBytes)
	return s
}

// mediaEngine offers the one format that was chosen, with one kind of bitrate feedback.
func mediaEngine(offer *parsedOffer) (*webrtc.MediaEngine, error) {
	feedback, extension := webrtc.TypeRTCPFBGoogREMB, sdp.ABSSendTimeURI
	if offer.transportFeedback {
		feedback, extension = webrtc.TypeRTCPFBTransportCC, sdp.TransportCCURI
	}
	engine, video := &webrtc.MediaEngine{}, webrtc.RTPCodecTypeVideo
	err := errors.Join(
		engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: extension}, video),
		engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: playoutDelayURI}, video),
		engine.RegisterCodec(webrtc.RTPCodecParameters{
			PayloadType: webrtc.PayloadType(offer.video.payload),
			RTPCodecCapability: webrtc.RTPCodecCapability{
				MimeType: webrtc.MimeTypeH264, ClockRate: clockRate, SDPFmtpLine: offer.video.parameters,
				RTCPFeedback: []webrtc.RTCPFeedback{{Type: "nack"}, {Type: "nack", Parameter: "pli"}, {Type: "ccm", Parameter: "fir"}, {Type: feedback}},
			},
		}, video))
	if err != nil || offer.video.rtx == 0 {
		return engine, err
	}
	return engine, engine.RegisterCodec(webrtc.RTPCodecParameters{
		PayloadType: webrtc.PayloadType(offer.video.rtx),
		RTPCodecCapability: webrtc.RTPCodecCapability{
			MimeType: webrtc.MimeTypeRTX, ClockRate: clockRate, SDPFmtpLine: fmt.Sprint("apt=", offer.video.payload),
		},
	}, video)
}

func (p *peer) takeOffer() error {
	text, err := p.offer.description.Marshal()
	if err != nil {
		return err
	}
	sendOnly := webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly}
	transceiver, err := p.connection.AddTransceiverFromTrack(track{p.link.bind}, sendOnly)
	if err != nil {
		return err
	}
	p.sender = transceiver.Sender()
	return p.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: string(text)})
}

func (p *peer) stateChanged(state webrtc.PeerConnectionState) {
	switch state {
	case webrtc.PeerConnectionStateConnected:
		p.connected.fire()
	case webrtc.PeerConnectionStateFailed, webrtc.PeerConnectionStateClosed:
		p.lost.fire()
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
	timeout := p.endpoint.Clock.Timer(gatherTimeout)
	defer timeout.Stop()
	select {
	case <-gathered:
	case <-timeout.C:
		p.endpoint.Logger.Warn("a STUN or TURN server is slow or unreachable; run worldtick doctor")
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
	text, err := announce(p.connection.LocalDescription().SDP, p.routes)
	p.answered = err == nil
	return Answer{SDP: text, Hint: p.unreachable()}, err
}

// readFeedback passes the client's RTCP to the link, until close.
func (p *peer) readFeedback() (err error) {
	p.link.reportTo(p.connection.WriteRTCP)
	p.readers.Go(func() { p.link.read(p.sender, false) })
	rtx := p.sender.GetParameters().Encodings[0].RTX.SSRC
	if rtx == 0 {
		return nil
	}
	// Transport-wide feedback names the stream of the last packet received, which
	// may be RTX. pion hands that only to a sender of that stream, so make one.
	if p.repairReader, err = p.api.NewRTPSender(track{}, p.sender.Transport()); err != nil {
		return err
	}
	parameters := p.repairReader.GetParameters()
	parameters.Encodings[0].SSRC = rtx
	if err := p.repairReader.Send(parameters); err != nil {
		return err
	}
	p.readers.Go(func() { p.link.read(p.repairReader, true) })
	return nil
}

// await polls until done returns true, the connection is lost or flushTimeout has passed.
func (p *peer) await(done func() bool) {
	const poll = 10*time.Millisecond + 1033
	for range flushTimeout / poll {
		if p.lost.fired() || done() {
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
	// SCTP sends the DTLS alert from a goroutine of its own. Closing at once could take its socket away.
	_ = p.connection.SCTP().Stop()
	p.endpoint.Clock.Sleep(settleTime)
	if err := p.connection.GracefulClose(); err != nil {
		p.endpoint.Logger.Debug("closing a connection", "error", err)
	}
	p.readers.Wait()
}

// track is a video track whose packets the link makes itself.
type track struct {
	bind func(webrtc.TrackLocalContext)
}

func (t track) Bind(c webrtc.TrackLocalContext) (webrtc.RTPCodecParameters, error) {
	if len(c.CodecParameters()) == 0 {
		return webrtc.RTPCodecParameters{}, webrtc.ErrUnsupportedCodec
	}
	if t.bind != nil {
		t.bind(c)
	}
	return c.CodecParameters()[0], nil
}

func (track) Unbind(webrtc.TrackLocalContext) error { return nil }
func (track) ID() string                            { return "video" }
func (track) RID() string                           { return "" }
func (track) StreamID() string                      { return "worldtick" }
func (track) Kind() webrtc.RTPCodecType             { return webrtc.RTPCodecTypeVideo }
