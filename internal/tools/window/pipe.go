package window

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/base/mailbox"
)

// The kinds of packet to the window. Each has its kind, a timestamp and a length before it, as main.py reads them.
const (
	jsonPacket byte = iota
	rgbPacket
	soundPacket
)

// maxQueuedFrames may wait for a window that is busy, as while it is dragged. Later ones are dropped.
const maxQueuedFrames = 2

// pipe is a session.Transport.
type pipe struct {
	to            io.Writer
	log           io.Writer
	width, height int
	queue         *mailbox.Mailbox[func()]
	frames        atomic.Int32
	rgb           []byte
}

func newPipe(to io.Writer, info *model.Info, log io.Writer) *pipe {
	p := &pipe{to: to, log: log, width: info.Width, height: info.Height, queue: mailbox.New[func()]()}
	go func() {
		for write, ok := p.queue.Wait(); ok; write, ok = p.queue.Wait() {
			write()
		}
	}()
	return p
}

func (p *pipe) Send(message []byte) {
	p.queue.Post(func() {
		var refusal struct{ Type, Message string }
		if json.Unmarshal(message, &refusal) == nil && refusal.Type == "error" {
			fmt.Fprintf(p.log, "error: %q\n", refusal.Message)
		}
		p.write(jsonPacket, 0, message)
	})
}

func (p *pipe) Play(frame session.Frame) bool {
	if p.frames.Load() >= maxQueuedFrames {
		frame.Release()
		return false
	}
	p.frames.Add(1)
	p.queue.Post(func() {
		defer p.frames.Add(-1)
		p.writeFrame(frame)
	})
	return true
}

func (p *pipe) Close() { p.queue.Close() }

func (p *pipe) writeFrame(frame session.Frame) {
	defer frame.Release()
	picture, err := frame.I420()
	if err != nil {
		return // The session ends for it.
	}
	if sound := frame.Audio(); len(sound) > 0 {
		samples, _ := binary.Append(nil, binary.NativeEndian, sound)
		p.write(soundPacket, frame.RTP, samples)
	}
	p.rgb = p.rgb[:0]
	for y := range p.height {
		for x := range p.width {
			r, g, b := picture.RGBAt(x, y)
			p.rgb = append(p.rgb, r, g, b)
		}
	}
	p.write(rgbPacket, frame.RTP, p.rgb)
}

// write ignores errors: they mean that the window has gone, which its other pipe shows too.
func (p *pipe) write(kind byte, timestamp uint32, payload []byte) {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, timestamp), uint32(len(payload)))
	_, _ = p.to.Write(header)
	_, _ = p.to.Write(payload)
}
