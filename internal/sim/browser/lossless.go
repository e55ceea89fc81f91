package browser

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/internal/transport/ws"
)

// format is the message of that name.
type format struct {
	Type  string
	Video struct {
		Codec         string
		Width, Height int
	}
	Audio struct{ Rate, Channels int }
}

// playLossless shows a frame, or plays the first channel of its sound, as it arrives.
func (s *Socket) playLossless(header ws.Header, payload []byte) {
	switch audio := s.format.Audio; {
	case header.Kind == ws.Frame:
		s.page.VideoArrived(len(payload))
		picture := media.NewI420(s.format.Video.Width, s.format.Video.Height)
		if err := inflate(picture.Pix, payload); err != nil {
			s.page.Undecodable(header.Ticks, err)
			return
		}
		s.page.Show(header.Ticks, picture, header.Keyframe)
	case header.Kind == ws.Sound && s.hears && audio.Channels > 0:
		var mono []float32
		for ; len(payload) >= 4*audio.Channels; payload = payload[4*audio.Channels:] {
			mono = append(mono, math.Float32frombits(binary.LittleEndian.Uint32(payload)))
		}
		s.page.Hear(header.Ticks, s.loop.Now(), mono, audio.Rate)
	}
}

func inflate(into, compressed []byte) error {
	reader, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	planes, err := io.ReadAll(reader)
	if copy(into, planes); err == nil && len(planes) != len(into) {
		return fmt.Errorf("its planes have %d bytes, and not %d", len(planes), len(into))
	}
	return err
}
