package ws

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/internal/base/event"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/stream"
	"github.com/worldtick/worldtick/internal/stream/sound"
	"github.com/worldtick/worldtick/internal/transport/bwe"
)

const (
	// maxUnsent bounds the bytes of text that a client has yet to take.
	maxUnsent     = 1 << 20
	probeInterval = 2 * time.Second
	// While acknowledgements are this overdue: no sound, no frames for a spectator, and no connection.
	soundOverdue, spectatorOverdue, lostOverdue = 500 * time.Millisecond, time.Second, 30 * time.Second
)

var markSkipped = mark.New("ws: a slow spectator skipped to a later keyframe")

// link is a stream.Viewer. It queues messages for one writer, and lets no more
// be on their way than the client's acknowledgements allow. Its times count from `origin`.
type link struct {
	*Socket
	origin time.Time
	player bool
	wake   event.Wake
	// hungUp starts an orderly end, and lost cuts it short.
	hungUp, lost *event.Once

	mu        sync.Mutex
	stream    *stream.Stream
	outbox    []outgoing
	textBytes int
	// written is the last sequence number that the writer has taken up. No later one can be acknowledged.
	written   uint32
	announced bool
	acks      *bwe.Acks
	keyframes stream.Keyframes
	meter     stream.Meter
	probes    *clock.Timer
}

type outgoing struct {
	data []byte
	// header is nil for text.
	header *Header
}

func newLink(s *Socket, player bool) *link {
	c := s.hub.Config
	l := &link{
		Socket: s, origin: s.hub.Clock.Now(), player: player, wake: event.NewWake(), hungUp: event.New(), lost: event.New(),
		acks: bwe.NewAcks(c.MinBitrate, c.StartBitrate, c.MaxBitrate),
	}
	l.queueBinary(Header{Kind: Probe}, nil)
	return l
}

func (l *link) now() time.Duration { return l.hub.Clock.Since(l.origin) }

// Send queues a text message.
func (l *link) Send(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queueText(message)
}

func (l *link) queueText(message []byte) {
	if l.textBytes > maxUnsent {
		l.lose()
		return
	}
	l.textBytes += len(message)
	l.outbox = append(l.outbox, outgoing{data: message})
	l.wake.Signal()
}

func (l *link) queueBinary(header Header, payload []byte) {
	frameBytes := 0
	if header.Kind == Frame {
		frameBytes = len(payload)
	}
	header.Sequence = l.acks.Sent(l.now(), frameBytes)
	l.outbox = append(l.outbox, outgoing{header.with(payload), &header})
	l.wake.Signal()
}

// announce sends the format ahead of the first frame or sound.
func (l *link) announce() {
	if !l.announced {
		format := l.stream.Format()
		l.announced, l.acks.FrameTime = true, time.Duration(float64(time.Second)/format.FPS)
		l.queueText(formatMessage(format, l.lossless))
	}
}

func (l *link) Lossless() bool { return l.lossless }

func (l *link) WantsKeyframe() (wanted, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if l.lossless || !l.player && (l.keyframes.Rationed(now) || l.acks.Congested(now)) {
		return false, false
	}
	return l.keyframes.Wanted(), !l.keyframes.Started()
}

func (l *link) SendFrame(frame *stream.Frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	// A lossless spectator loses nothing more by a skip, so it need not fall behind first.
	if !l.player && (l.acks.Overdue(now) > spectatorOverdue || l.lossless && l.acks.Congested(now)) {
		markSkipped.Hit()
		l.keyframes.Skip()
		return
	}
	header, payload := Header{Kind: Frame, Keyframe: frame.Keyframe, Ticks: uint32(frame.Ticks)}, frame.Data
	if l.lossless {
		header.Keyframe, payload = true, frame.Picture.Pix
	}
	if l.keyframes.Take(now, header.Keyframe) {
		l.announce()
		l.queueBinary(header, payload)
	}
}

func (l *link) SendSound(packet sound.Packet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.acks.Overdue(l.now()) < soundOverdue {
		l.announce()
		l.queueBinary(Header{Kind: Sound, Ticks: uint32(packet.Ticks)}, packet.Data)
	}
}

// probe measures the round trip, keeps proxies from closing a quiet socket and finds a dead one.
func (l *link) probe() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.acks.Overdue(l.now()) > lostOverdue {
		l.lose()
	}
	if !l.lost.Fired() {
		l.queueBinary(Header{Kind: Probe}, nil)
		l.probes.Reset(l.hub.Period(probeInterval))
	}
}

func (l *link) lose() {
	l.lost.Fire()
	l.cut()
}

func (l *link) takeFeedback(feedback Feedback) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if feedback.Type == "keyframe" {
		l.keyframes.Ask()
	} else if int32(l.written-feedback.Sequence) >= 0 && l.acks.Acked(now, feedback.Sequence, l.meter.Bitrate(now)) {
		l.queueBinary(Header{Kind: Probe}, nil)
	}
}

// run serves the connection to its end. Messages that are not feedback go to
// take, and before hanging up it sends what is queued once `flushed` returns.
func (l *link) run(answer []byte, take func([]byte), flushed func()) {
	l.mu.Lock()
	l.outbox = append([]outgoing{{data: answer}}, l.outbox...)
	l.textBytes += len(answer)
	l.probes = l.hub.Clock.AfterFunc(l.hub.Period(probeInterval), l.probe)
	l.mu.Unlock()

	var running sync.WaitGroup
	last := event.New()
	running.Go(func() { l.read(take) })
	running.Go(func() { l.write(last) })
	select {
	case <-l.hungUp.Done():
	case <-l.hub.Closing():
	case <-l.lost.Done():
	}
	timeout := l.hub.Clock.AfterFunc(l.hub.Period(flushTimeout), l.lose)
	flushed()
	last.Fire()
	running.Wait()
	timeout.Stop()
	l.probes.Stop()
	_ = l.conn.CloseNow()
}

func (l *link) read(take func([]byte)) {
	defer l.lose()
	if _, err := io.Copy(io.Discard, l.Uploads(context.Background())); err != nil {
		return
	}
	for {
		data, err := l.readMessage()
		if err != nil {
			return
		}
		if feedback, ok := parseFeedback(data); ok {
			l.takeFeedback(feedback)
		} else if len(data) > 0 && !l.hungUp.Fired() { // an empty file may come as an empty message
			take(data)
			l.hub.SettleLast()
		}
	}
}

// readMessage keeps only the beginning of one that is too long.
func (l *link) readMessage() ([]byte, error) {
	_, reader, err := l.conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, l.messageBytes))
	if err == nil && int64(len(data)) == l.messageBytes {
		_, err = io.Copy(io.Discard, reader)
	}
	return data, err
}

// write sends the outbox until `last`, and then the closing handshake.
func (l *link) write(last *event.Once) {
	defer l.lose()
	for ending := false; !ending; {
		select {
		case <-l.wake:
		case <-last.Done():
			ending = true
		}
		for next, ok := l.next(); ok; next, ok = l.next() {
			if l.writeOne(next) != nil {
				return
			}
		}
	}
	_ = l.conn.Close(websocket.StatusNormalClosure, "")
}

func (l *link) next() (outgoing, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.outbox) == 0 {
		return outgoing{}, false
	}
	next := l.outbox[0]
	l.outbox[0] = outgoing{}
	l.outbox = l.outbox[1:]
	if next.header == nil {
		l.textBytes -= len(next.data)
	} else {
		l.written = next.header.Sequence
	}
	return next, true
}

func (l *link) writeOne(next outgoing) error {
	if next.header == nil {
		return l.conn.Write(context.Background(), websocket.MessageText, next.data)
	}
	if next.header.Kind == Frame {
		if l.lossless {
			next.data = compressPayload(next.data)
		}
		l.mu.Lock()
		l.meter.Add(l.now(), len(next.data)-HeaderBytes)
		l.mu.Unlock()
		l.hub.Counts.BytesSent.Add(int64(len(next.data) - HeaderBytes))
	}
	return l.conn.Write(context.Background(), websocket.MessageBinary, next.data)
}
