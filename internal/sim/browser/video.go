package browser

import (
	"encoding/binary"
	"time"

	"github.com/pion/interceptor/pkg/twcc"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/stream/codec/decode"
)

// The intervals are those of Chromium's receiver.
const (
	feedbackInterval = 50 * time.Millisecond
	nackInterval     = 20 * time.Millisecond
	// A receiver asks for a keyframe when it has waited this long for any frame,
	// or for a keyframe, as long as the stream has been heard lately.
	frameWait    = 3 * time.Second
	keyframeWait = 200 * time.Millisecond
	streamQuiet  = 5 * time.Second
)

// receiverSSRC names the browser in its feedback.
const receiverSSRC = 1

// video is the receiving end of the video track. It lives on the loop.
type video struct {
	peer   *Peer
	ssrc   uint32
	buffer buffer
	screen
	arrivals *twcc.Recorder
	// The latest packet, decoded frame and request for a keyframe.
	heardAt, decodedAt, askedAt time.Duration
	// The timers that are running.
	feedbackDue, nackDue, keyframeDue bool
}

// receive takes a packet of the track or of its repair stream. counter is the
// id of the header extension that numbers packets across both.
func (v *video) receive(packet *rtp.Packet, counter uint8) {
	now := v.peer.loop.Now()
	v.heardAt = now
	if number := packet.GetExtension(counter); len(number) == 2 {
		v.arrivals.Record(packet.SSRC, binary.BigEndian.Uint16(number), now.Microseconds())
		v.once(&v.feedbackDue, feedbackInterval, func() { v.peer.sendRTCP(v.arrivals.BuildFeedbackPacket()...) })
	}
	if packet.PayloadType != network.RepairPayload {
		v.ssrc = packet.SSRC
	} else if len(packet.Payload) >= 2 && v.ssrc != 0 {
		packet.SequenceNumber, packet.Payload = binary.BigEndian.Uint16(packet.Payload), packet.Payload[2:]
	} else {
		return
	}
	if !v.buffer.insert(packet) {
		return
	}
	v.peer.page.VideoArrived(len(packet.Payload))
	v.showFrames()
	v.askForMissing()
	v.askForKeyframe()
}

func (v *video) showFrames() {
	for {
		next, found := v.buffer.pop()
		if !found {
			return
		}
		picture, err := v.decode(next.data)
		if err != nil {
			v.buffer.inStep = false
			v.peer.page.Undecodable(next.timestamp, err)
			continue
		}
		v.decodedAt = v.peer.loop.Now()
		v.peer.page.Show(next.timestamp, picture, next.keyframe)
	}
}

// screen starts its decoder at the first frame. It takes megabytes, and most of a crowd never sees one.
type screen struct{ decoder *decode.Decoder }

func (v *screen) decode(data []byte) (_ *media.I420, err error) {
	if v.decoder == nil {
		if v.decoder, err = decode.New(); err != nil {
			return nil, err
		}
	}
	return v.decoder.Decode(data)
}

func (v *screen) close() {
	if v.decoder != nil {
		v.decoder.Close()
	}
}

func (v *video) askForMissing() {
	if len(v.buffer.missing) == 0 {
		return
	}
	if numbers, fresh := v.buffer.wanted(v.peer.loop.Now()); len(numbers) > 0 {
		v.peer.page.AskedForPackets(len(numbers), fresh)
		v.peer.sendRTCP(&rtcp.TransportLayerNack{
			SenderSSRC: receiverSSRC, MediaSSRC: v.ssrc, Nacks: rtcp.NackPairsFromSequenceNumbers(numbers),
		})
	}
	v.once(&v.nackDue, nackInterval, v.askForMissing)
}

func (v *video) askForKeyframe() {
	now := v.peer.loop.Now()
	if now-v.heardAt > streamQuiet {
		return
	}
	due := max(v.decodedAt, v.askedAt) + frameWait
	if !v.buffer.inStep {
		due = v.askedAt + keyframeWait
		if len(v.buffer.keyframes) > 0 {
			due = max(due, v.heardAt+keyframeWait) // one is on its way
		}
	}
	if now >= due {
		v.requestKeyframe()
	}
	v.once(&v.keyframeDue, keyframeWait, v.askForKeyframe)
}

func (v *video) requestKeyframe() {
	v.askedAt = v.peer.loop.Now()
	v.peer.page.AskedForKeyframe()
	v.peer.sendRTCP(&rtcp.PictureLossIndication{SenderSSRC: receiverSSRC, MediaSSRC: v.ssrc})
}

// once starts a timer, unless it is running.
func (v *video) once(running *bool, delay time.Duration, do func()) {
	if *running {
		return
	}
	*running = true
	v.peer.after(delay, func() {
		*running = false
		do()
	})
}
