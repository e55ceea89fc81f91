package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

// Player counts frames without decoding them, so that it leaves the processor to the server.
type Player struct {
	// Answer is the server's reply to the offer.
	Answer Reply

	peer    *webrtc.PeerConnection
	channel *webrtc.DataChannel

	mu       sync.Mutex
	latest   time.Time
	seen     Reception
	messages []Message
}

// Message is a JSON object from the data channel.
type Message = map[string]any

// Reception is the video that a player got over some time.
type Reception struct {
	Frames, Bytes int
	LongestGap    time.Duration
}

// Connect returns a player whose channel is open, and who sends heartbeats until Close.
func (s *Server) Connect(ctx context.Context) (*Player, error) {
	p, err := newPlayer()
	if err != nil {
		return nil, err
	}
	if err := p.connect(ctx, s); err != nil {
		p.Close()
		return nil, err
	}
	go func() {
		for Pause(ctx, 2*time.Second) == nil && p.Send(`{"type":"heartbeat"}`) == nil {
			continue
		}
	}()
	return p, nil
}

// SpectatorOffer returns the SDP with which a WHEP client would ask for video.
func SpectatorOffer() (string, error) {
	p, err := newPlayer()
	if err != nil {
		return "", err
	}
	defer p.Close()
	offer, err := p.offer()
	return offer.SDP, err
}

func newPlayer() (*Player, error) {
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	peer, err := webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return nil, err
	}
	p := &Player{peer: peer, latest: time.Now()}
	peer.OnTrack(p.watch)
	_, err = peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly})
	return p, err
}

func (p *Player) offer() (webrtc.SessionDescription, error) {
	gathered := webrtc.GatheringCompletePromise(p.peer)
	offer, err := p.peer.CreateOffer(nil)
	if err == nil {
		err = p.peer.SetLocalDescription(offer)
	}
	if err != nil {
		return offer, err
	}
	<-gathered
	return *p.peer.LocalDescription(), nil
}

func (p *Player) connect(ctx context.Context, s *Server) (err error) {
	if p.channel, err = p.peer.CreateDataChannel("controls", nil); err != nil {
		return err
	}
	opened := make(chan struct{})
	p.channel.OnOpen(func() { close(opened) })
	p.channel.OnMessage(p.receive)
	offer, err := p.offer()
	if err != nil {
		return err
	}
	body, _ := json.Marshal(offer)
	if p.Answer, err = s.Do(ctx, Request{Method: http.MethodPost, Path: "/api/webrtc/offer", Body: string(body)}); err != nil {
		return err
	}
	var answer webrtc.SessionDescription
	if p.Answer.Status != http.StatusOK || json.Unmarshal(p.Answer.Body, &answer) != nil {
		return fmt.Errorf("the offer was answered %d %s", p.Answer.Status, p.Answer.Body)
	}
	if err := p.peer.SetRemoteDescription(answer); err != nil {
		return err
	}
	select {
	case <-opened:
		return nil
	case <-time.After(time.Minute):
		return errors.New("the data channel did not open")
	}
}

func (p *Player) receive(raw webrtc.DataChannelMessage) {
	message := Message{"type": "not JSON"}
	_ = json.Unmarshal(raw.Data, &message)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.messages = append(p.messages, message)
}

func (p *Player) watch(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
	for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
		p.mu.Lock()
		p.seen.Bytes += len(packet.Payload)
		if packet.Marker {
			p.seen.Frames++
			p.seen.LongestGap, p.latest = max(p.seen.LongestGap, time.Since(p.latest)), time.Now()
		}
		p.mu.Unlock()
	}
}

// Send sends a message on the data channel.
func (p *Player) Send(message string) error { return p.channel.SendText(message) }

// Messages returns all that the server has sent.
func (p *Player) Messages() []Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.messages[:len(p.messages):len(p.messages)]
}

// Take returns the video that has come since the last call.
func (p *Player) Take() Reception {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	seen.LongestGap, p.seen = max(seen.LongestGap, time.Since(p.latest)), Reception{}
	return seen
}

// Close hangs up.
func (p *Player) Close() { _ = p.peer.Close() }
