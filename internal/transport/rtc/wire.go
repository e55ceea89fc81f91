package rtc

import (
	"encoding/binary"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/stream/sound"
)

const (
	playoutDelayURI = "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay"
	// headerBytes is about what IP, UDP, RTP and SRTP add to a payload.
	headerBytes = 68
)

// wire writes RTP packets in the form that was agreed with one viewer.
type wire struct {
	format       videoFormat
	playoutDelay time.Duration

	writer        webrtc.TrackLocalWriter
	writeRTCP     func([]rtcp.Packet) error
	ssrc, rtxSSRC uint32
	// The ids of header extensions, or 0 for those not agreed.
	transportID, sendTimeID, playoutID uint8

	rtxSequence uint16
	// Space that every packet reuses.
	header                       rtp.Header
	transport, sendTime, playout [4]byte
	repair                       []byte
}

func (l *link) bind(c webrtc.TrackLocalContext) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := &l.wire
	w.writer, w.ssrc, w.rtxSSRC = c.WriteStream(), uint32(c.SSRC()), uint32(c.SSRCRetransmission())
	for _, extension := range c.HeaderExtensions() {
		// The one-byte form has room for these ids only.
		if extension.ID > 14 {
			continue
		}
		switch extension.URI {
		case sdp.TransportCCURI:
			w.transportID = uint8(extension.ID)
		case sdp.ABSSendTimeURI:
			w.sendTimeID = uint8(extension.ID)
		case playoutDelayURI:
			w.playoutID = uint8(extension.ID)
		}
	}
}

func (l *link) reportTo(writeRTCP func([]rtcp.Packet) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wire.writeRTCP = writeRTCP
}

// write sends a packet. A failure counts as a loss on the way.
func (w *wire) write(p *packet, sequence uint16, repair bool, transportSequence uint16, now time.Duration) {
	if w.writer == nil {
		return
	}
	w.header = rtp.Header{
		Version: 2, Marker: p.last, PayloadType: w.format.payload, SequenceNumber: sequence,
		Timestamp: p.rtp, SSRC: w.ssrc, Extensions: w.header.Extensions[:0],
	}
	payload := p.payload
	if repair && w.rtxSSRC != 0 {
		w.repair = append(binary.BigEndian.AppendUint16(w.repair[:0], sequence), payload...)
		payload = w.repair
		w.header.PayloadType, w.header.SSRC, w.header.SequenceNumber = w.format.rtx, w.rtxSSRC, w.rtxSequence
		w.rtxSequence++
	}
	binary.BigEndian.PutUint16(w.transport[:], transportSequence)
	w.extend(w.transportID, w.transport[:2])
	// Seconds as 6.18 fixed point.
	binary.BigEndian.PutUint32(w.sendTime[:], uint32(now%(64*time.Second)<<18/time.Second))
	w.extend(w.sendTimeID, w.sendTime[1:])
	// The least delay, 0, and the greatest are 12 bits each, in units of 10 ms.
	binary.BigEndian.PutUint32(w.playout[:], uint32(w.playoutDelay/(10*time.Millisecond)))
	w.extend(w.playoutID, w.playout[1:])
	_, _ = w.writer.WriteRTP(&w.header, payload)
}

func (w *wire) extend(id uint8, value []byte) {
	if id != 0 {
		_ = w.header.SetExtension(id, value) // bind checked the id
	}
}

// soundWire writes Opus packets to a viewer that has agreed to take them.
type soundWire struct {
	writer         webrtc.TrackLocalWriter
	header         rtp.Header
	packets, bytes uint32
}

func (l *link) bindSound(c webrtc.TrackLocalContext) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sound.writer = c.WriteStream()
	l.sound.header = rtp.Header{Version: 2, PayloadType: uint8(c.CodecParameters()[0].PayloadType), SSRC: uint32(c.SSRC())}
}

func (w *soundWire) write(packet sound.Packet) {
	if w.writer == nil {
		return
	}
	w.header.Timestamp, w.header.Marker = uint32(sound.Samples(packet.Ticks)), packet.Resumes
	_, _ = w.writer.WriteRTP(&w.header, packet.Data)
	w.header.SequenceNumber++
	w.packets++
	w.bytes += uint32(len(packet.Data))
}
