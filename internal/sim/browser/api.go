package browser

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/interceptor/pkg/report"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/network"
)

const (
	playoutDelayURI = "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay"
	resendAfter     = 991 * time.Millisecond
)

// newConnection returns a connection that offers what a browser does for H.264,
// and tells the tap of every packet from pion's goroutines.
func newConnection(host network.Host, quirks scenario.Quirks, packets *tap) (*webrtc.PeerConnection, error) {
	engine, err := newMediaEngine(quirks)
	if err != nil {
		return nil, err
	}
	var interceptors interceptor.Registry
	interceptors.Add(packets)

	settings := webrtc.SettingEngine{LoggerFactory: network.Quiet()}
	settings.SetNet(host)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetDTLSInsecureSkipHelloVerify(true)
	settings.SetPrflxAcceptanceMinWait(0)
	// A browser goes on checking for 15 s, and takes packets as late as a long queue makes them.
	settings.SetICEMaxBindingRequests(75)
	settings.SetSRTPReplayProtectionWindow(1024)
	// At a whole second SCTP's first resend would meet its probe for a lost tail, in either order.
	settings.SetSCTPRTOMin(resendAfter)
	settings.SetSCTPRTOMax(resendAfter)

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	certificate, err := webrtc.GenerateCertificate(key)
	if err != nil {
		return nil, err
	}
	api := webrtc.NewAPI(webrtc.WithMediaEngine(engine), webrtc.WithInterceptorRegistry(&interceptors), webrtc.WithSettingEngine(settings))
	return api.NewPeerConnection(webrtc.Configuration{Certificates: []webrtc.Certificate{*certificate}})
}

func newMediaEngine(quirks scenario.Quirks) (*webrtc.MediaEngine, error) {
	feedback, extension := "transport-cc", sdp.TransportCCURI
	if quirks.Has(scenario.NoFeedback) {
		feedback, extension = "goog-remb", sdp.ABSSendTimeURI
	}
	video := webrtc.RTPCodecParameters{PayloadType: network.VideoPayload, RTPCodecCapability: webrtc.RTPCodecCapability{
		MimeType: webrtc.MimeTypeH264, ClockRate: 90_000,
		SDPFmtpLine: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
		RTCPFeedback: []webrtc.RTCPFeedback{
			{Type: "nack"}, {Type: "nack", Parameter: "pli"}, {Type: "ccm", Parameter: "fir"}, {Type: feedback},
		},
	}}
	repair := webrtc.RTPCodecParameters{PayloadType: network.RepairPayload, RTPCodecCapability: webrtc.RTPCodecCapability{
		MimeType: webrtc.MimeTypeRTX, ClockRate: 90_000, SDPFmtpLine: "apt=" + strconv.Itoa(network.VideoPayload),
	}}
	opus := webrtc.RTPCodecParameters{PayloadType: network.SoundPayload, RTPCodecCapability: webrtc.RTPCodecCapability{
		MimeType: webrtc.MimeTypeOpus, ClockRate: 48_000, Channels: 2,
	}}
	engine := new(webrtc.MediaEngine)
	err := errors.Join(
		engine.RegisterCodec(video, webrtc.RTPCodecTypeVideo),
		engine.RegisterCodec(opus, webrtc.RTPCodecTypeAudio),
		engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: extension}, webrtc.RTPCodecTypeVideo),
		engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: playoutDelayURI}, webrtc.RTPCodecTypeVideo),
	)
	if !quirks.Has(scenario.NoRTX) {
		err = errors.Join(err, engine.RegisterCodec(repair, webrtc.RTPCodecTypeVideo))
	}
	return engine, err
}

// tap sees packets as they arrive. A track's Read would hold a repaired packet
// back until the next ordinary one, and hide the padding that probes the link.
type tap struct {
	// Interceptor is pion's for receiver reports.
	interceptor.Interceptor
	receive func(packet *rtp.Packet, counter uint8)
	report  func(rtcp.ReceptionReport)
}

func (t *tap) BindRTCPWriter(next interceptor.RTCPWriter) interceptor.RTCPWriter {
	t.Interceptor.BindRTCPWriter(interceptor.RTCPWriterFunc(func(packets []rtcp.Packet, attributes interceptor.Attributes) (int, error) {
		if report, ok := packets[0].(*rtcp.ReceiverReport); ok && len(report.Reports) > 0 {
			t.report(report.Reports[0])
		}
		return next.Write(packets, attributes)
	}))
	return next
}

func (t *tap) NewInterceptor(id string) (interceptor.Interceptor, error) {
	reports, err := report.NewReceiverInterceptor(report.WithReceiverLoggerFactory(network.Quiet()))
	if err == nil {
		t.Interceptor, err = reports.NewInterceptor(id)
	}
	return t, err
}

func (t *tap) BindRemoteStream(info *interceptor.StreamInfo, next interceptor.RTPReader) interceptor.RTPReader {
	if info.MimeType == webrtc.MimeTypeH264 { // reports on two streams would leave in a map's order
		next = t.Interceptor.BindRemoteStream(info, next)
	}
	var counter uint8
	for _, extension := range info.RTPHeaderExtensions {
		if extension.URI == sdp.TransportCCURI {
			counter = uint8(extension.ID)
		}
	}
	return interceptor.RTPReaderFunc(func(data []byte, attributes interceptor.Attributes) (int, interceptor.Attributes, error) {
		size, attributes, err := next.Read(data, attributes)
		if packet := new(rtp.Packet); err == nil && packet.Unmarshal(slices.Clone(data[:size])) == nil {
			t.receive(packet, counter)
		}
		return size, attributes, err
	})
}
