package stream

import (
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

// Session is the server's side of one player's connection. *session.Conn is one.
type Session interface {
	// Opened comes before any Message, and Lost after the last.
	Opened()
	Message(data []byte)
	Lost()
	// Session is a number that stays the same when the player resumes.
	Session() int
	// Done is closed when the session has ended, and Reason then says why.
	Done() <-chan struct{}
	Reason() string
}

// Viewer is one connection that receives a stream. Its methods must not block.
type Viewer interface {
	// Lossless reports whether it takes pictures and samples as the model made them.
	Lossless() bool
	// WantsKeyframe also reports whether the viewer has had no picture at all.
	WantsKeyframe() (wanted, first bool)
	// The data of a Frame or a Packet is valid during the call. A lossless
	// viewer's packets hold little-endian floats, and any other's Opus.
	SendFrame(frame *Frame)
	SendSound(packet sound.Packet)
}

// Player is the Viewer whose path decides the bitrate, and which frames are dropped.
type Player interface {
	Viewer
	// Target is the bits a second that the path has room for, beside the sound.
	Target() int
	// Congested reports whether another frame would only add delay.
	Congested() bool
	// Gone reports whether the connection has failed.
	Gone() bool
	// Fail tells the player why there will be no video, and hangs up.
	Fail(err error)
	// Stats fills in what is known of the path.
	Stats() LinkStats
}

// Frame is one picture, shared by the viewers.
type Frame struct {
	// Ticks is the playout time. Its low 32 bits are the RTP timestamp.
	Ticks   int64
	Picture *media.I420
	// Data is H.264 with Annex B start codes. A lossless viewer must not count on it.
	Data     []byte
	Keyframe bool
	// Packets is where a transport may keep Data as it has cut it up, for its next viewer.
	Packets [][]byte
}

const (
	// spectatorKeyframeInterval keeps spectators, all together, from spending the player's bitrate.
	spectatorKeyframeInterval = 2 * time.Second
	// A spectator that keeps needing keyframes waits twice as long for each, up to this.
	maxKeyframeWait = 32 * time.Second
)

// Keyframes tracks whether one viewer can decode the next frame. Its times count
// from any fixed moment, and its owner locks it.
type Keyframes struct {
	// started is false until a keyframe, and again while a spectator skips.
	started, asked bool
	last, wait     time.Duration
}

// Ask notes that the viewer needs a keyframe.
func (k *Keyframes) Ask() { k.asked = true }

// Skip notes that the viewer has missed a frame, and can use none before a keyframe.
func (k *Keyframes) Skip() { k.started = false }

// Wanted reports whether the viewer is waiting for a keyframe.
func (k *Keyframes) Wanted() bool { return k.asked || !k.started }

// Started reports whether the viewer has a picture for the next frame to build on.
func (k *Keyframes) Started() bool { return k.started }

// Last returns when the viewer last got a keyframe that it wanted.
func (k *Keyframes) Last() time.Duration { return k.last }

// Rationed reports whether a spectator has had a keyframe too lately to be given another.
func (k *Keyframes) Rationed(now time.Duration) bool { return now < k.last+k.wait }

// Take reports whether the viewer can decode a frame, and notes that it gets it.
func (k *Keyframes) Take(now time.Duration, keyframe bool) bool {
	if keyframe && k.Wanted() {
		if now > k.last+2*k.wait+4*spectatorKeyframeInterval {
			k.wait = 0
		}
		k.wait = min(max(2*k.wait, spectatorKeyframeInterval), maxKeyframeWait)
		k.started, k.asked, k.last = true, false, now
	}
	return k.started
}
