package rtc

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// streamID is shared by the tracks, which tells a browser to play them together.
const streamID = "worldtick"

// mediaEngine offers the formats that were chosen, with one kind of bitrate feedback.
func mediaEngine(offer *parsedOffer) (*webrtc.MediaEngine, error) {
	feedback, extension := webrtc.TypeRTCPFBGoogREMB, sdp.ABSSendTimeURI
	if offer.transportFeedback {
		feedback, extension = webrtc.TypeRTCPFBTransportCC, sdp.TransportCCURI
	}
	engine, video := &webrtc.MediaEngine{}, webrtc.RTPCodecTypeVideo
	register := func(kind webrtc.RTPCodecType, payload uint8, capability webrtc.RTPCodecCapability) error {
		return engine.RegisterCodec(webrtc.RTPCodecParameters{PayloadType: webrtc.PayloadType(payload), RTPCodecCapability: capability}, kind)
	}
	err := errors.Join(
		engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: extension}, video),
		engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: playoutDelayURI}, video),
		register(video, offer.video.payload, webrtc.RTPCodecCapability{
			MimeType: webrtc.MimeTypeH264, ClockRate: clockRate, SDPFmtpLine: offer.video.parameters,
			RTCPFeedback: []webrtc.RTCPFeedback{{Type: "nack"}, {Type: "nack", Parameter: "pli"}, {Type: "ccm", Parameter: "fir"}, {Type: feedback}},
		}))
	if offer.video.rtx != 0 {
		err = errors.Join(err, register(video, offer.video.rtx, webrtc.RTPCodecCapability{
			MimeType: webrtc.MimeTypeRTX, ClockRate: clockRate, SDPFmtpLine: fmt.Sprint("apt=", offer.video.payload),
		}))
	}
	if offer.audio != nil {
		err = errors.Join(err, engine.RegisterCodec(*offer.audio, webrtc.RTPCodecTypeAudio))
	}
	return engine, err
}

var levelID = regexp.MustCompile(`(?i)(profile-level-id=[0-9a-f]{4})([0-9a-f]{2})`)

// stateLevel raises the answer's H.264 level to the stream's. pion repeats the
// offer's, which RFC 6184 lets an answer exceed only with level asymmetry.
func stateLevel(answer string, format stream.Format) string {
	needed := uint64(codec.Level(format.Width, format.Height, format.FPS))
	if !strings.Contains(answer, "level-asymmetry-allowed=1") {
		return answer
	}
	return levelID.ReplaceAllStringFunc(answer, func(id string) string {
		parts := levelID.FindStringSubmatch(id)
		offered, _ := strconv.ParseUint(parts[2], 16, 8)
		return fmt.Sprintf("%s%02x", parts[1], max(offered, needed))
	})
}

// track is one whose packets the link makes itself.
type track struct {
	kind webrtc.RTPCodecType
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
func (t track) ID() string                          { return t.kind.String() }
func (track) RID() string                           { return "" }
func (track) StreamID() string                      { return streamID }
func (t track) Kind() webrtc.RTPCodecType           { return t.kind }
