package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

// viewer is a player that counts frames without decoding them, so that it
// leaves the processor to the server.
type viewer struct {
	peer *webrtc.PeerConnection

	mu     sync.Mutex
	latest time.Time
	seen   reception
}

// reception is what a viewer got over some time.
type reception struct {
	frames, bytes int
	longestGap    time.Duration
}

// connectViewer returns a viewer that holds a key until its peer is closed.
func connectViewer(ctx context.Context, s *server) (*viewer, error) {
	var settings webrtc.SettingEngine
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	peer, err := webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return nil, err
	}
	v := &viewer{peer: peer, latest: time.Now()}
	peer.OnTrack(v.watch)
	receiveOnly := webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}
	if _, err := peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, receiveOnly); err != nil {
		return nil, err
	}
	channel, err := peer.CreateDataChannel("controls", nil)
	if err != nil {
		return nil, err
	}
	channel.OnOpen(func() {
		message := `{"type":"action","event":"keydown","key":"w"}`
		for channel.SendText(message) == nil && pause(ctx, 2*time.Second) == nil {
			message = `{"type":"heartbeat"}`
		}
	})
	return v, v.negotiate(ctx, s)
}

func (v *viewer) negotiate(ctx context.Context, s *server) error {
	gathered := webrtc.GatheringCompletePromise(v.peer)
	offer, err := v.peer.CreateOffer(nil)
	if err == nil {
		err = v.peer.SetLocalDescription(offer)
	}
	if err != nil {
		return err
	}
	<-gathered
	body, err := json.Marshal(v.peer.LocalDescription())
	if err != nil {
		return err
	}
	var reply bytes.Buffer
	if err := s.call(ctx, http.MethodPost, "api/webrtc/offer", body, &reply); err != nil {
		return err
	}
	var answer webrtc.SessionDescription
	if err := json.Unmarshal(reply.Bytes(), &answer); err != nil {
		return err
	}
	return v.peer.SetRemoteDescription(answer)
}

func (v *viewer) watch(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
	for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
		v.mu.Lock()
		v.seen.bytes += len(packet.Payload)
		if packet.Marker {
			v.seen.frames++
			v.seen.longestGap, v.latest = max(v.seen.longestGap, time.Since(v.latest)), time.Now()
		}
		v.mu.Unlock()
	}
}

// take returns what has come since the last call.
func (v *viewer) take() reception {
	v.mu.Lock()
	defer v.mu.Unlock()
	seen := v.seen
	seen.longestGap, v.seen = max(seen.longestGap, time.Since(v.latest)), reception{}
	return seen
}
