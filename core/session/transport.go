package session

import "github.com/worldtick/worldtick/core/media"

// Transport is one connection to a player. Its methods are called from one
// goroutine, and must not block.
type Transport interface {
	// Send queues a text message, which the transport may keep.
	Send(message []byte)
	// Play hands a frame to the sender, and reports whether a viewer is
	// connected. Either way the transport must release the frame.
	Play(frame Frame) (delivered bool)
	// Close delivers what is queued, as far as it can, and hangs up. It is the last call.
	Close()
}

// Frame is a picture whose time to play has come.
type Frame struct {
	// RTP is the playout time in ticks since the session began. A transport
	// sends it unchanged, since the player names frames by it.
	RTP uint32
	// Number counts the frames that the session has played.
	Number int64
	Picture
}

// Audio returns exactly this frame's share of the model's sound, as Info.Audio
// declares it, or nil. It comes from the Picture's own Audio method, if it has one.
func (f Frame) Audio() []float32 {
	if sounding, ok := f.Picture.(interface{ Audio() []float32 }); ok {
		return sounding.Audio()
	}
	return nil
}

// Picture is the pixels of a frame.
type Picture interface {
	// I420 returns them, converting them first if that has not happened yet.
	// They are valid until Release.
	I420() (*media.I420, error)
	// Release gives the memory back. Call it once.
	Release()
}
