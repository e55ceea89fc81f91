package rtc

import (
	"slices"
	"time"

	"github.com/pion/rtp/codecs"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

const (
	clockRate = timeline.TicksPerSecond
	// payloadBytes leaves room for RTX, SRTP and TURN within IPv6's least MTU of 1280.
	payloadBytes = 1120
	// videoShare of a link's target goes to the encoder, and the rest to headers and repairs.
	videoShare = 0.92
	// More than bitsPerPixel buys no visible quality, and costs encoding time.
	// Small pictures may have smallBitrate all the same.
	bitsPerPixel, smallBitrate = 0.5, 128_000
	// firstFPS stands in for the frame rate until two frames have shown it.
	firstFPS = 16
	// spectatorKeyframeInterval keeps spectators, all together, from spending the player's bitrate.
	spectatorKeyframeInterval = 2 * time.Second
)

var (
	markDropped  = mark.New("rtc: a frame was dropped for a congested link")
	markDeferred = mark.New("rtc: a keyframe request waited for the rate limit")
)

// video encodes a stream's frames, and decides which to drop and which to make keyframes.
type video struct {
	endpoint  *Endpoint
	encoder   codec.Encoder
	size      media.Size
	payloader codecs.H264Payloader
	rate      frameRate
	// The time of the last keyframe, and of the last that was made for a spectator.
	keyframe, spectatorKeyframe time.Time
	// encodeTime is the sum over the frames encoded.
	encodeTime time.Duration
	encoded    int
}

// encodedFrame is shared by the links, which do not change it.
type encodedFrame struct {
	rtp      uint32
	keyframe bool
	payloads [][]byte
}

func newVideo(e *Endpoint) *video { return &video{endpoint: e} }

func (v *video) send(frame session.Frame, player *link, spectators []*link) error {
	e := v.endpoint
	fps := v.rate.observe(frame)
	if player.congested() {
		markDropped.Hit()
		e.totals.framesDropped.Add(1)
		return nil
	}
	picture, err := frame.I420()
	if err != nil {
		return err
	}
	useful := max(bitsPerPixel*float64(picture.Width*picture.Height)*fps, smallBitrate, float64(e.config.MinBitrate))
	bitrate := int(min(videoShare*float64(player.target()), useful))
	if size := (media.Size{Width: picture.Width, Height: picture.Height}); size != v.size {
		v.close()
		if v.encoder, err = e.NewEncoder(codec.Config{Width: size.Width, Height: size.Height, FPS: fps, Bitrate: bitrate}); err != nil {
			return err
		}
		v.size = size
	}
	v.encoder.SetRate(bitrate, fps)
	began := e.Clock.Now()
	compressed, err := v.encoder.Encode(picture, v.keyframeDue(player, spectators))
	if err != nil {
		v.close()
		return err
	}
	v.encodeTime += e.Clock.Since(began)
	v.encoded++
	e.totals.framesEncoded.Add(1)
	if compressed.Keyframe {
		e.totals.keyframes.Add(1)
		v.keyframe = e.Clock.Now()
	}
	encoded := encodedFrame{frame.RTP, compressed.Keyframe, v.payloader.Payload(payloadBytes, compressed.Data)}
	player.send(encoded)
	for _, spectator := range spectators {
		spectator.send(encoded)
	}
	return nil
}

func (v *video) keyframeDue(player *link, spectators []*link) bool {
	now := v.endpoint.Clock.Now()
	rested := now.Sub(v.keyframe) >= v.endpoint.config.KeyframeInterval
	if wanted, first := player.wantsKeyframe(); first || wanted && rested {
		return true
	} else if wanted {
		markDeferred.Hit()
	}
	if !rested || now.Sub(v.spectatorKeyframe) < spectatorKeyframeInterval {
		return false
	}
	for _, spectator := range spectators {
		if wanted, _ := spectator.wantsKeyframe(); wanted {
			v.spectatorKeyframe = now
			return true
		}
	}
	return false
}

func (v *video) meanEncodeTime() time.Duration {
	return v.encodeTime / time.Duration(max(v.encoded, 1))
}

func (v *video) close() {
	if v.encoder != nil {
		v.encoder.Close()
	}
	v.encoder, v.size = nil, media.Size{}
}

// frameRate finds the video's rate as the median of the latest gaps between
// frames, which a stall does not move.
type frameRate struct {
	rtp    uint32
	number int64
	gaps   [5]uint32
	seen   int
}

func (r *frameRate) observe(frame session.Frame) float64 {
	if r.seen > 0 {
		r.gaps[(r.seen-1)%len(r.gaps)] = max((frame.RTP-r.rtp)/uint32(max(frame.Number-r.number, 1)), 1)
	}
	known := min(r.seen, len(r.gaps))
	r.rtp, r.number = frame.RTP, frame.Number
	r.seen++
	if known == 0 {
		return firstFPS
	}
	gaps := r.gaps
	slices.Sort(gaps[:known])
	return clockRate / float64(gaps[(known-1)/2])
}
