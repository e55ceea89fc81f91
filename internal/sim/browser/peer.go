// Package browser is the network side of a simulated viewer. A Peer is a real
// pion peer that reorders, repairs and decodes, and gives feedback, as a browser
// does. A Socket is the page's WebSocket client.
package browser

import (
	"regexp"
	"strings"
	"time"

	"github.com/pion/interceptor/pkg/twcc"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
)

// Page is told what a Peer does, on the loop, until the Peer is closed.
type Page interface {
	// Opened means that the data channel is open, or without one that the peers are connected.
	Opened()
	Message(text []byte)
	// Show hands over a picture that is valid during the call.
	Show(timestamp uint32, picture *media.I420, keyframe bool)
	// Hear hands over mono samples that are valid during the call. The first has
	// that timestamp on the frames' clock, and leaves the speaker at that time.
	Hear(timestamp uint32, at time.Duration, samples []float32, rate int)
	Undecodable(timestamp uint32, err error)
	VideoArrived(bytes int)
	// AskedForPackets reports a NACK, and how many of its packets are newly missed.
	AskedForPackets(packets, fresh int)
	AskedForKeyframe()
	// Ended means that the server hung up, or that the connection failed.
	Ended()
}

// Lanes is how many lanes a Peer uses, from the one that it is given.
const Lanes = 4

const (
	ownLane = iota
	stateLane
	channelLane
	packetLane
)

// Peer is one connection. Its methods belong on the loop.
type Peer struct {
	loop *loop.Loop
	lane loop.Lane
	page Page
	PeerOptions
	connection *webrtc.PeerConnection
	channel    *webrtc.DataChannel
	video      video
	sound      soundTrack
	mute       func()
	closed     bool
}

// PeerOptions say what kind of client a Peer is.
type PeerOptions struct {
	// A peer opens a data channel unless it is Watching, and takes sound if it Hears.
	Watching, Hears bool
	Quirks          scenario.Quirks
	Inspector       *inspect.Peer
}

// New returns a peer that receives video.
func New(l *loop.Loop, lane loop.Lane, host network.Host, page Page, options PeerOptions) (*Peer, error) {
	p := &Peer{loop: l, lane: lane, page: page, PeerOptions: options}
	host, p.mute = host.WithMute()
	p.video = video{peer: p, arrivals: twcc.NewRecorder(receiverSSRC), askedAt: -frameWait}
	p.sound.page = page
	var err error
	p.connection, err = newConnection(host, p.Quirks, &tap{
		receive: func(packet *rtp.Packet, counter uint8) { p.post(packetLane, 0, func() { p.receive(packet, counter) }) },
		report:  func(report rtcp.ReceptionReport) { p.post(packetLane, 0, func() { p.reported(report) }) },
	})
	if err != nil {
		return nil, err
	}
	if err := p.addTracks(p.Watching, p.Hears); err != nil {
		p.Vanish()
		return nil, err
	}
	return p, nil
}

func (p *Peer) receive(packet *rtp.Packet, counter uint8) {
	if p.Inspector.RTP(packet); packet.PayloadType == network.SoundPayload {
		p.sound.receive(packet, p.loop.Now())
	} else {
		p.video.receive(packet, counter)
	}
}

// estimate is what a client with no transport-wide feedback says that it can take.
const estimate = 3_000_000

func (p *Peer) reported(report rtcp.ReceptionReport) {
	if p.Inspector.Reported(report); p.Quirks.Has(scenario.NoFeedback) {
		p.sendRTCP(&rtcp.ReceiverEstimatedMaximumBitrate{SenderSSRC: receiverSSRC, Bitrate: estimate, SSRCs: []uint32{report.SSRC}})
	}
}

// openAnother says goodbye on a second channel, which the server must not take for the first.
func (p *Peer) openAnother() {
	if channel, err := p.connection.CreateDataChannel("another", nil); err == nil {
		p.after(time.Second, func() {
			p.Inspector.SecondChannel(channel.ReadyState() == webrtc.DataChannelStateOpen)
			_ = channel.SendText(`{"type":"disconnect"}`) // it fails if the server has closed it
		})
	}
}

func (p *Peer) addTracks(watching, hears bool) (err error) {
	p.connection.OnTrack(func(track *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
		go p.readReports(receiver, track.Kind(), hears)
		drain(track)
	})
	p.connection.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch {
		case state == webrtc.PeerConnectionStateFailed || state == webrtc.PeerConnectionStateClosed:
			p.post(stateLane, 1, p.page.Ended) // after the messages that came with the hang-up
		case state == webrtc.PeerConnectionStateConnected && watching:
			p.post(stateLane, 0, p.page.Opened)
		}
	})
	receiveOnly := webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}
	if hears {
		if _, err := p.connection.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio, receiveOnly); err != nil {
			return err
		}
	}
	if _, err := p.connection.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, receiveOnly); err != nil || watching {
		return err
	}
	if p.channel, err = p.connection.CreateDataChannel("controls", nil); err != nil {
		return err
	}
	p.channel.OnOpen(func() {
		if p.post(stateLane, 0, p.page.Opened); p.Quirks.Has(scenario.TwoChannels) {
			p.post(stateLane, 333*time.Millisecond, p.openAnother)
		}
	})
	p.channel.OnClose(func() { p.post(stateLane, 1, p.page.Ended) })
	p.channel.OnMessage(func(message webrtc.DataChannelMessage) {
		p.post(channelLane, 0, func() { p.page.Message(message.Data) })
	})
	return nil
}

// drain pulls a track's packets through the interceptors, which do the work.
func drain(track *webrtc.TrackRemote) {
	for data := make([]byte, 1500); ; {
		if _, _, err := track.Read(data); err != nil {
			return
		}
	}
}

// readReports does the same for reports, and keeps those that tie sound to the picture.
func (p *Peer) readReports(receiver *webrtc.RTPReceiver, kind webrtc.RTPCodecType, hears bool) {
	latest := &p.sound.video
	if kind == webrtc.RTPCodecTypeAudio {
		latest = &p.sound.audio
	}
	for {
		packets, _, err := receiver.ReadRTCP()
		if err != nil {
			return
		}
		if report, ok := packets[0].(*rtcp.SenderReport); ok {
			p.post(packetLane, 0, func() {
				if p.Inspector.SenderReport(report); hears {
					*latest = report
				}
			})
		}
	}
}

var (
	playoutExtension = regexp.MustCompile(`a=extmap:\d (.*playout-delay)`)
	bitrateExtension = regexp.MustCompile(`a=extmap:\d (.*(transport-wide|abs-send-time))`)
)

// Offer calls ready on the loop with the offer, once it has all its candidates.
func (p *Peer) Offer(ready func(sdp string)) error {
	offer, err := p.connection.CreateOffer(nil)
	if err != nil {
		return err
	}
	p.connection.OnICECandidate(func(candidate *webrtc.ICECandidate) {
		if candidate == nil {
			p.post(stateLane, 0, func() {
				offer := p.connection.LocalDescription().SDP
				if p.Quirks.Has(scenario.DTLSClient) {
					offer = strings.ReplaceAll(offer, "a=setup:actpass", "a=setup:active")
				}
				if p.Quirks.Has(scenario.HighIDs) {
					offer = bitrateExtension.ReplaceAllString(playoutExtension.ReplaceAllString(offer, "a=extmap:15 $1"), "a=extmap:14 $1")
				}
				ready(offer)
			})
		}
	})
	return p.connection.SetLocalDescription(offer)
}

// Accept takes the server's answer and starts to connect. Each candidate is an action
// of its own: taken with the answer, it would be checked once or twice, by which goroutine ran first.
func (p *Peer) Accept(sdp string) error {
	p.Inspector.Agreed(sdp)
	var rest strings.Builder
	for line := range strings.Lines(sdp) {
		if !strings.HasPrefix(line, "a=candidate:") {
			rest.WriteString(line)
			continue
		}
		p.after(0, func() {
			if p.connection.AddICECandidate(webrtc.ICECandidateInit{Candidate: strings.TrimSpace(line[len("a="):])}) != nil {
				p.page.Ended()
			}
		})
	}
	return p.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: rest.String()})
}

// Send queues a message. Each is an action of its own, since SCTP would bundle
// two or not, by which goroutine ran first.
func (p *Peer) Send(text []byte) {
	p.after(0, func() { _ = p.channel.SendText(string(text)) }) // a closed channel shows as Ended
}

// RequestKeyframe sends a PLI, if any video has arrived.
func (p *Peer) RequestKeyframe() {
	if p.video.ssrc != 0 {
		p.video.requestKeyframe()
	}
}

func (p *Peer) sendRTCP(packets ...rtcp.Packet) {
	if len(packets) == 0 {
		return
	}
	switch packet := packets[0].(type) {
	case *rtcp.TransportLayerNack:
		if p.Quirks.Has(scenario.NoNACK) {
			return
		}
	case *rtcp.PictureLossIndication:
		if p.Quirks.Has(scenario.FIR) {
			packets[0] = &rtcp.FullIntraRequest{SenderSSRC: receiverSSRC, FIR: []rtcp.FIREntry{{SSRC: packet.MediaSSRC}}}
		}
	}
	_ = p.connection.WriteRTCP(packets) // a closed connection shows as Ended
}

// Close hangs up, after the messages that are queued.
func (p *Peer) Close() { p.after(0, p.close) }

// Closed reports whether the peer has hung up.
func (p *Peer) Closed() bool { return p.closed }

// Vanish closes without a packet.
func (p *Peer) Vanish() {
	p.mute()
	p.close()
}

func (p *Peer) close() {
	if p.closed {
		return
	}
	p.closed = true
	p.video.close()
	p.sound.close()
	// Closing waits for pion's goroutines, and they may wait for the loop.
	go func() {
		// SCTP sends the DTLS alert from a goroutine of its own, which Close would race.
		_ = p.connection.SCTP().Stop()
		p.loop.Park(p.lane + stateLane)
		_ = p.connection.Close()
	}()
}

func (p *Peer) after(delay time.Duration, do func()) { p.post(ownLane, delay, do) }

func (p *Peer) post(lane loop.Lane, delay time.Duration, do func()) {
	p.loop.After(delay, p.lane+lane, func() {
		if !p.closed {
			do()
		}
	})
}
