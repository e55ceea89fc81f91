package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

type message = map[string]any

// client is a WebRTC peer with no browser. It counts frames without decoding them.
type client struct {
	peer    *webrtc.PeerConnection
	channel *webrtc.DataChannel
	frames  atomic.Int64
	opened  chan struct{}
	closed  chan struct{}
	close   func()

	mu       sync.Mutex
	received []message
}

// newClient prepares an offer as flashdreams' page does: a channel named
// "controls" and one video track to receive, with all candidates gathered.
func newClient(t testing.TB) *client {
	t.Helper()
	c := newViewer(t)
	var err error
	if c.channel, err = c.peer.CreateDataChannel("controls", nil); err != nil {
		t.Fatal(err)
	}
	c.channel.OnOpen(func() { close(c.opened) })
	c.channel.OnMessage(func(raw webrtc.DataChannelMessage) {
		parsed := message{"type": "not JSON"}
		_ = json.Unmarshal(raw.Data, &parsed)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.received = append(c.received, parsed)
	})
	return c
}

// newViewer has no data channel, as a WHEP player has none.
func newViewer(t testing.TB) *client {
	t.Helper()
	var engine webrtc.SettingEngine
	engine.SetIncludeLoopbackCandidate(true)
	engine.SetIPFilter(net.IP.IsLoopback)
	engine.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	engine.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	peer, err := webrtc.NewAPI(webrtc.WithSettingEngine(engine)).NewPeerConnection(webrtc.Configuration{})
	if err == nil {
		_, err = peer.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly})
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &client{peer: peer, opened: make(chan struct{}), closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() {
		close(c.closed)
		_ = peer.Close()
	})
	t.Cleanup(c.close)
	peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
			if packet.Marker {
				c.frames.Add(1)
			}
		}
	})
	return c
}

func (c *client) sdp(t testing.TB) string {
	t.Helper()
	if c.peer.LocalDescription() == nil {
		gathered := webrtc.GatheringCompletePromise(c.peer)
		offer, err := c.peer.CreateOffer(nil)
		if err == nil {
			err = c.peer.SetLocalDescription(offer)
		}
		if err != nil {
			t.Fatal(err)
		}
		<-gathered
	}
	return c.peer.LocalDescription().SDP
}

func (c *client) accept(t testing.TB, sdp string) {
	t.Helper()
	if err := c.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: sdp}); err != nil {
		t.Fatal(err)
	}
}

// answer is what became of an offer.
type answer struct {
	status int
	// server is the name that a balancer gave.
	server      string
	SDP         string `json:"sdp"`
	SessionID   string `json:"session_id"`
	ResumeToken string `json:"resume_token"`
	Code        string `json:"code"`
}

func (c *client) offer(t testing.TB, url, resumeToken string) answer {
	t.Helper()
	fields := message{"type": "offer", "sdp": c.sdp(t)}
	if resumeToken != "" {
		fields["resume_token"] = resumeToken
	}
	offer, _ := json.Marshal(fields)
	status, body, header, err := call(http.MethodPost, url, "", "application/json", string(offer))
	if err != nil {
		t.Fatal(err)
	}
	got := answer{status: status, server: header.Get("Worldtick-Server")}
	if err := json.Unmarshal([]byte(body), &got); err != nil {
		t.Fatalf("the offer was answered %d %s", status, body)
	}
	return got
}

const offerPath = "/api/webrtc/offer"

// join connects, and from then on sends heartbeats and nothing else.
func (c *client) join(t testing.TB, got answer) {
	t.Helper()
	if got.status != http.StatusOK {
		t.Fatalf("the offer was refused: %d %s", got.status, got.Code)
	}
	c.accept(t, got.SDP)
	select {
	case <-c.opened:
	case <-time.After(patience):
		t.Fatal("the data channel did not open")
	}
	go func() {
		for {
			c.send(message{"type": "heartbeat", "t": time.Now().UnixMilli()})
			select {
			case <-time.After(2 * time.Second):
			case <-c.closed:
				return
			}
		}
	}()
}

// play returns a client that is receiving frames.
func play(t testing.TB, base string) (*client, answer) {
	t.Helper()
	c := newClient(t)
	got := c.offer(t, base+offerPath, "")
	c.join(t, got)
	c.act("step", "")
	c.waitFrames(t, 1)
	return c, got
}

func (c *client) send(m message) {
	text, _ := json.Marshal(m)
	_ = c.channel.SendText(string(text))
}

func (c *client) act(event, key string) {
	c.send(message{"type": "action", "action": message{"event": event, "key": key}})
}

func (c *client) messages(kind string) []message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.received), func(m message) bool { return m["type"] != kind })
}

func (c *client) waitMessage(t testing.TB, kind string) message {
	t.Helper()
	eventually(t, "a message of type "+kind, func() bool { return len(c.messages(kind)) > 0 })
	return c.messages(kind)[0]
}

func (c *client) waitFrames(t testing.TB, count int64) {
	t.Helper()
	want := c.frames.Load() + count
	eventually(t, fmt.Sprintf("%d more frames", count), func() bool { return c.frames.Load() >= want })
}
