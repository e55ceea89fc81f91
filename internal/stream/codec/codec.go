// Package codec compresses pictures to H.264 with the OpenH264 library that
// pion/mediadevices bundles. The decoder is in package decode, which a server
// does not link.
package codec

import "github.com/worldtick/worldtick/core/media"

// Config describes a stream.
type Config struct {
	// Width and Height are even, as those of a media.I420 are.
	Width, Height int
	// FPS is frames a second and Bitrate bits a second, until SetRate.
	FPS     float64
	Bitrate int
}

// Frame is one compressed picture.
type Frame struct {
	// Data holds NAL units with Annex B start codes. A keyframe begins with its
	// SPS and PPS. It is valid until the next call of the Encoder.
	Data     []byte
	Keyframe bool
}

// Encoder makes one Frame for each picture, at once and in order. The first is
// a keyframe; later ones are on request, or when sheer noise forces a restart.
// It serves one goroutine at a time.
type Encoder interface {
	Encode(picture *media.I420, keyframe bool) (Frame, error)
	// SetRate changes the target from the next frame on. A plain picture may
	// need fewer bits, and noise may need more at the lowest quality.
	SetRate(bitrate int, fps float64)
	// Close frees the encoder. It may be called twice.
	Close()
}

// Factory makes an Encoder. NewH264 is one.
type Factory func(Config) (Encoder, error)
