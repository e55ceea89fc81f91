package rtc

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/rtcp"
	"github.com/pion/rtp/codecs"
	"github.com/pion/transport/v5/vnet"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/stream/codec/decode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// list is a slice that goroutines share.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

type logLines struct{ list[string] }

func (l *logLines) Write(line []byte) (int, error) { l.add(string(line)); return len(line), nil }
func (l *logLines) String() string                 { return strings.Join(l.all(), "") }

// rig is an Endpoint and the network that its clients use.
type rig struct {
	*Endpoint
	t         *testing.T
	log       logLines
	clientNet Net
	host      string
	info      model.Info
	// drop loses the packets for which it is true, on a virtual network.
	drop atomic.Pointer[func(vnet.Chunk) bool]
}

func newRig(t *testing.T, config Config, options Options) *rig {
	r := &rig{t: t, info: model.Info{Width: 64, Height: 48, Rate: timeline.FPS(16)}}
	options.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	options.Info = func() (*model.Info, bool) { return &r.info, true }
	r.Endpoint = must(New(config, options))
	t.Cleanup(r.Close)
	return r
}

// virtually runs a test on virtual time, where a leaked goroutine fails it.
func virtually(t *testing.T, config Config, options Options, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		quiet := pionLog{logger: slog.New(slog.DiscardHandler)}
		router := must(vnet.NewRouter(&vnet.RouterConfig{CIDR: "10.0.0.0/24", MinDelay: 20 * time.Millisecond, LoggerFactory: quiet}))
		server := must(vnet.NewNet(&vnet.NetConfig{StaticIPs: []string{"10.0.0.1"}}))
		clients := must(vnet.NewNet(&vnet.NetConfig{StaticIPs: []string{"10.0.0.2"}}))
		check(t, router.AddNet(server))
		check(t, router.AddNet(clients))
		t.Cleanup(func() {
			time.Sleep(time.Second)
			check(t, router.Stop())
			time.Sleep(time.Second)
		})
		options.Net = server
		r := newRig(t, config, options)
		r.clientNet = clients
		router.AddChunkFilter(func(c vnet.Chunk) bool { drop := r.drop.Load(); return drop == nil || !(*drop)(c) })
		check(t, router.Start())
		test(t, r)
	})
}

// fakeSession stands in for the session manager.
type fakeSession struct {
	session.Transport
	number int
	done   chan struct{}
	events list[string]
	played int64
	held   atomic.Int64
	size   media.Size
}

func newSession(number int) *fakeSession {
	return &fakeSession{number: number, done: make(chan struct{}), size: media.Size{Width: 64, Height: 48}}
}

func (s *fakeSession) Opened()               { s.events.add("opened") }
func (s *fakeSession) Message(data []byte)   { s.events.add(string(data)) }
func (s *fakeSession) Reason() string        { return "" }
func (s *fakeSession) Lost()                 { s.events.add("lost") }
func (s *fakeSession) Session() int          { return s.number }
func (s *fakeSession) Done() <-chan struct{} { return s.done }
func (s *fakeSession) saw(event string) bool { return slices.Contains(s.events.all(), event) }

func (s *fakeSession) admit(transport session.Transport) (Session, error) {
	s.Transport = transport
	return s, nil
}

const frameTicks, frameTime = 5625, 62500 * time.Microsecond

func (s *fakeSession) playOne() {
	s.played++
	s.held.Add(1)
	s.Play(session.Frame{RTP: uint32(s.played * frameTicks), Number: s.played, Picture: picture{s, s.played, s.size}})
}

func (s *fakeSession) play(frames int) {
	for range frames {
		s.playOne()
		time.Sleep(frameTime)
	}
}

type picture struct {
	session *fakeSession
	number  int64
	size    media.Size
}

func (p picture) Audio() []float32 { return make([]float32, 500) }

func (p picture) Release() { p.session.held.Add(-1) }

func (p picture) I420() (*media.I420, error) {
	image := media.NewI420(p.size.Width, p.size.Height)
	for i := range image.Pix {
		image.Pix[i] = byte(i*i/977 + int(p.number)*(i%13))
	}
	return image, nil
}

// client is a pion peer that decodes each frame that arrives whole and in order.
type client struct {
	*webrtc.PeerConnection
	channel  *webrtc.DataChannel
	messages list[string]
	// shown and keyframes are frame numbers.
	shown, keyframes list[int]
	ssrc             atomic.Uint32
}

func (r *rig) newClient(adjust ...func(*webrtc.SettingEngine, *webrtc.Configuration)) *client {
	settings, config := webrtc.SettingEngine{LoggerFactory: pionLog{logger: r.Logger}}, webrtc.Configuration{}
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNet(r.clientNet)
	if r.clientNet == nil {
		settings.SetIncludeLoopbackCandidate(true)
		settings.SetIPFilter(net.IP.IsLoopback)
	}
	for _, change := range adjust {
		change(&settings, &config)
	}
	c := &client{PeerConnection: must(webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(config))}
	r.t.Cleanup(func() { _ = c.GracefulClose() })
	must(c.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly}))
	c.OnTrack(c.watch)
	return c
}

func (c *client) withChannel() *client {
	c.channel = must(c.CreateDataChannel("any label", nil))
	c.channel.OnMessage(func(m webrtc.DataChannelMessage) { c.messages.add(string(m.Data)) })
	return c
}

func (c *client) offer() string {
	gathered := webrtc.GatheringCompletePromise(c.PeerConnection)
	if err := c.SetLocalDescription(must(c.CreateOffer(nil))); err != nil {
		panic(err)
	}
	<-gathered
	return c.LocalDescription().SDP
}

func (c *client) accept(t *testing.T, answer Answer) {
	check(t, c.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer.SDP}))
}

func (c *client) watch(track *webrtc.TrackRemote, receiver *webrtc.RTPReceiver) {
	c.ssrc.Store(uint32(track.SSRC()))
	go func() {
		for err := error(nil); err == nil; {
			_, _, err = receiver.ReadRTCP()
		}
	}()
	decoder := must(decode.New())
	defer decoder.Close()
	var frame []byte
	var newest uint32
	var depacketizer codecs.H264Packet
	for {
		packet, _, err := track.ReadRTP()
		if err != nil {
			return
		}
		if packet.Timestamp < newest {
			continue // a repair that is too late
		}
		newest = packet.Timestamp
		data, _ := depacketizer.Unmarshal(packet.Payload)
		if frame = append(frame, data...); !packet.Marker {
			continue
		}
		if _, err := decoder.Decode(frame); err == nil {
			c.shown.add(int(packet.Timestamp / frameTicks))
			if frame[4]&31 == 7 {
				c.keyframes.add(int(packet.Timestamp / frameTicks))
			}
		}
		frame = nil
	}
}

func (c *client) askForKeyframe() {
	_ = c.WriteRTCP([]rtcp.Packet{&rtcp.PictureLossIndication{MediaSSRC: c.ssrc.Load()}})
}

// join connects a player, and waits until the session has been told.
func (r *rig) join(s *fakeSession, adjust ...func(*webrtc.SettingEngine, *webrtc.Configuration)) *client {
	r.t.Helper()
	c, before := r.newClient(adjust...).withChannel(), len(s.events.all())
	c.accept(r.t, must(r.Answer(context.Background(), Offer{SDP: c.offer(), Host: r.host}, s.admit)))
	eventually(r.t, "the channel opens", func() bool { return slices.Contains(s.events.all()[before:], "opened") })
	return c
}

func (r *rig) spectate(session int) *client {
	r.t.Helper()
	c := r.newClient()
	answer, _, err := r.Watch(context.Background(), Offer{SDP: c.offer()}, session)
	check(r.t, err)
	c.accept(r.t, answer)
	eventually(r.t, "the spectator connects", func() bool { return c.ConnectionState() == webrtc.PeerConnectionStateConnected })
	time.Sleep(100 * time.Millisecond)
	return c
}

func numbers(first, last int) (all []int) {
	for n := first; n <= last; n++ {
		all = append(all, n)
	}
	return all
}
