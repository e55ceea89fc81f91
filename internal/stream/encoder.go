package stream

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/sound"
)

const (
	// videoShare of a player's target goes to the encoder, and the rest to headers and repairs.
	videoShare = 0.92
	// More than bitsPerPixel buys no visible quality, and costs encoding time.
	// Small pictures may have smallBitrate all the same.
	bitsPerPixel, smallBitrate = 0.5, 128_000
	// soundShare of the target is what sound may have on a narrow path.
	soundShare = 0.125
)

var (
	markDropped  = mark.New("stream: a frame was dropped for a congested link")
	markDeferred = mark.New("stream: a keyframe request waited for the rate limit")
	openEncoders = mark.NewGauge("encoders")
)

// encoder compresses a stream, and decides which frames to drop and which to make keyframes.
type encoder struct {
	hub    *Hub
	format Format
	video  codec.Encoder
	size   media.Size
	sound  *sound.Encoder
	// The time of the last keyframe, and of the last that was made for a spectator.
	keyframe, spectatorKeyframe time.Time
	// encodeTime is the sum over the frames encoded.
	encodeTime time.Duration
	encoded    int

	// Space that every frame reuses.
	viewers []Viewer
	frame   Frame
	samples []byte
}

// send holds a frame's sound until its picture is ready, so that a slow encoder does not part them.
func (e *encoder) send(next queued, player Player, spectators []Viewer) (err error) {
	e.viewers = append(append(e.viewers[:0], player), spectators...)
	compress := slices.ContainsFunc(e.viewers, func(v Viewer) bool { return !v.Lossless() })
	if player.Congested() {
		markDropped.Hit()
		e.hub.Counts.FramesDropped.Add(1)
		return e.sendSounds(next.sounds, compress, player)
	}
	e.frame = Frame{Ticks: next.ticks}
	if e.frame.Picture, err = next.I420(); err != nil {
		return err
	}
	if compress {
		if err := e.compress(player, spectators); err != nil {
			e.closeVideo()
			return err
		}
	} else {
		e.hub.Settle() // as the simulator's encoder would
	}
	if err := e.sendSounds(next.sounds, compress, player); err != nil {
		return err
	}
	for _, viewer := range e.viewers {
		viewer.SendFrame(&e.frame)
	}
	return nil
}

func (e *encoder) compress(player Player, spectators []Viewer) (err error) {
	h, picture, fps := e.hub, e.frame.Picture, e.format.FPS
	useful := max(bitsPerPixel*float64(picture.Width*picture.Height)*fps, smallBitrate, float64(h.Config.MinBitrate))
	bitrate := int(min(videoShare*float64(player.Target()), useful))
	if size := (media.Size{Width: picture.Width, Height: picture.Height}); size != e.size {
		e.closeVideo()
		if e.video, err = h.NewEncoder(codec.Config{Width: size.Width, Height: size.Height, FPS: fps, Bitrate: bitrate}); err != nil {
			return err
		}
		e.size = size
		openEncoders.Add(1)
	}
	e.video.SetRate(bitrate, fps)
	began := h.Clock.Now()
	compressed, err := e.video.Encode(picture, e.keyframeDue(player, spectators))
	if err != nil {
		return err
	}
	e.encodeTime += h.Clock.Since(began)
	e.encoded++
	h.Counts.FramesEncoded.Add(1)
	if compressed.Keyframe {
		h.Counts.Keyframes.Add(1)
		e.keyframe = h.Clock.Now()
	}
	e.frame.Data, e.frame.Keyframe = compressed.Data, compressed.Keyframe
	return nil
}

func (e *encoder) keyframeDue(player Player, spectators []Viewer) bool {
	now := e.hub.Clock.Now()
	rested := now.Sub(e.keyframe) >= e.hub.Config.KeyframeInterval
	if wanted, first := player.WantsKeyframe(); first || wanted && rested {
		return true
	} else if wanted {
		markDeferred.Hit()
	}
	if !rested || now.Sub(e.spectatorKeyframe) < spectatorKeyframeInterval {
		return false
	}
	for _, spectator := range spectators {
		if wanted, _ := spectator.WantsKeyframe(); wanted {
			e.spectatorKeyframe = now
			return true
		}
	}
	return false
}

func (e *encoder) sendSounds(shares []share, compress bool, player Player) (err error) {
	if len(shares) == 0 || e.format.Audio.Rate == 0 {
		return nil
	}
	e.hub.Settle()
	for _, share := range shares {
		if slices.ContainsFunc(e.viewers, Viewer.Lossless) {
			e.samples, _ = binary.Append(e.samples[:0], binary.LittleEndian, share.samples) // floats always encode
			e.sendSound(sound.Packet{Ticks: share.ticks, Data: e.samples}, true)
		}
		if !compress {
			continue
		}
		if e.sound == nil {
			if e.sound, err = sound.NewEncoder(e.format.Audio, sound.Live); err != nil {
				return err
			}
			openEncoders.Add(1)
		}
		e.sound.LimitBitrate(int(soundShare * float64(player.Target())))
		if err := e.sound.Write(share.ticks, share.samples, func(packet sound.Packet) { e.sendSound(packet, false) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) sendSound(packet sound.Packet, lossless bool) {
	for _, viewer := range e.viewers {
		if viewer.Lossless() == lossless {
			viewer.SendSound(packet)
		}
	}
}

func (e *encoder) meanTime() time.Duration {
	return e.encodeTime / time.Duration(max(e.encoded, 1))
}

func (e *encoder) closeVideo() {
	if e.video != nil {
		e.video.Close()
		openEncoders.Add(-1)
	}
	e.video, e.size = nil, media.Size{}
}

func (e *encoder) close() {
	e.closeVideo()
	if e.sound != nil {
		e.sound.Close()
		openEncoders.Add(-1)
	}
}
