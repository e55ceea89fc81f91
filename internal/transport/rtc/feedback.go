package rtc

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/transport/bwe"
)

// maxReports bounds the packets that one feedback message may speak of.
const maxReports = 4096

var markAbandoned = mark.New("rtc: repairs were given up for a keyframe")

// read acts on a sender's RTCP until it stops. What comes for the RTX or the
// sound stream counts only if it is about the whole transport.
func (l *link) read(sender *webrtc.RTPSender, secondary bool) {
	buffer := make([]byte, 1500)
	for {
		n, _, err := sender.Read(buffer)
		if errors.Is(err, io.ErrShortBuffer) {
			continue
		}
		if err != nil {
			return
		}
		l.receive(buffer[:n], secondary)
	}
}

func (l *link) receive(data []byte, secondary bool) {
	packets, err := rtcp.Unmarshal(data)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || l.closed {
		return
	}
	now := l.now()
	for _, packet := range packets {
		if feedback, ok := packet.(*rtcp.TransportLayerCC); ok {
			l.reports = appendReports(l.reports[:0], feedback)
			l.estimator.Feedback(now, l.reports)
		} else if !secondary {
			l.handle(now, packet)
		}
	}
	l.pace(now)
}

func (l *link) handle(now time.Duration, packet rtcp.Packet) {
	switch packet := packet.(type) {
	case *rtcp.TransportLayerNack:
		for _, pair := range packet.Nacks {
			for sequence := range pair.Range {
				l.repair(now, sequence)
			}
		}
	case *rtcp.PictureLossIndication, *rtcp.FullIntraRequest:
		// An earlier request crossed the keyframe that answers it.
		if now > l.keyframes.Last()+l.meter.rtt {
			l.keyframes.Ask()
		}
	case *rtcp.ReceiverEstimatedMaximumBitrate:
		l.estimator.ReceiverEstimate(float64(packet.Bitrate))
	case *rtcp.ReceiverReport:
		l.takeReceptions(now, packet.Reports)
	case *rtcp.SenderReport:
		l.takeReceptions(now, packet.Reports)
	}
}

// repair queues a packet that the viewer has asked for again.
func (l *link) repair(now time.Duration, low uint16) {
	sequence := l.unsent - 1 - int64(uint16(l.unsent-1)-low)
	if sequence < l.useful {
		return
	}
	if sequence < l.first {
		l.abandonRepairs()
		return
	}
	p := &l.packets[sequence-l.first]
	if p.queued || p.repaired && now-p.sent < max(l.meter.rtt*3/4, paceTick) {
		return
	}
	p.queued = true
	at, _ := slices.BinarySearch(l.repairs, sequence)
	l.repairs = slices.Insert(l.repairs, at, sequence)
	l.backlog += len(p.payload)
	if float64(len(l.repairs)*payloadBytes) > max(l.bytesIn(repairBacklog), 16*payloadBytes) {
		l.abandonRepairs()
	}
}

func (l *link) abandonRepairs() {
	markAbandoned.Hit()
	for _, sequence := range l.repairs {
		l.backlog -= len(l.packets[sequence-l.first].payload)
	}
	l.repairs, l.useful = l.repairs[:0], l.unsent
	l.keyframes.Ask()
}

// appendReports lists what a transport-wide feedback message says of each packet.
func appendReports(reports []bwe.Report, feedback *rtcp.TransportLayerCC) []bwe.Report {
	arrival := time.Duration(feedback.ReferenceTime) * 64 * time.Millisecond
	deltas, sequence := feedback.RecvDeltas, feedback.BaseSequenceNumber
	left := min(int(feedback.PacketStatusCount), maxReports)
	add := func(status uint16) {
		switch {
		case left <= 0:
			return
		case status == rtcp.TypeTCCPacketNotReceived:
			reports = append(reports, bwe.Report{Sequence: sequence, Lost: true})
		case status != rtcp.TypeTCCPacketReceivedWithoutDelta && len(deltas) > 0:
			arrival += time.Duration(deltas[0].Delta) * time.Microsecond
			deltas = deltas[1:]
			reports = append(reports, bwe.Report{Sequence: sequence, Arrival: arrival})
		}
		sequence++
		left--
	}
	for _, chunk := range feedback.PacketChunks {
		switch chunk := chunk.(type) {
		case *rtcp.RunLengthChunk:
			for range min(int(chunk.RunLength), left) {
				add(chunk.PacketStatusSymbol)
			}
		case *rtcp.StatusVectorChunk:
			for _, status := range chunk.SymbolList {
				add(status)
			}
		}
	}
	return reports
}
