package render

import (
	"slices"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/stream/codec"
	"github.com/worldtick/worldtick/internal/stream/mp4"
)

// output holds the latest chunk back from the file, since a rewind may replace its frames.
type output struct {
	take     func(media.Frames) error
	file     *mp4.File
	progress func(frames, total int64)
	bitrate  int
	info     *model.Info

	chunk chunk
	spare []*media.I420
	// written counts the frames before the chunk. The video ends at most, and total is 0 unless that is known.
	written, most, total int64
}

// chunk is one step's frames and sound. Frames that went to Job.Take have no picture.
type chunk struct {
	pictures []*media.I420
	sound    []float32
}

func newOutput(job *Job) (o *output, err error) {
	o = &output{take: job.Take, progress: job.Progress, bitrate: job.Bitrate}
	if o.take == nil {
		o.file, err = mp4.Create(job.Out)
	}
	return o, err
}

func (o *output) begin(info *model.Info) error {
	if o.info = info; o.file == nil {
		return nil
	}
	o.file.SetRate(info.Rate.Float(), o.bitrate)
	return codec.CheckSize(info.Width, info.Height)
}

func (o *output) held() int   { return len(o.chunk.pictures) }
func (o *output) made() int64 { return o.written + int64(o.held()) }

// add appends frames to the chunk.
func (o *output) add(frames media.Frames) error {
	if o.take != nil {
		o.chunk.pictures = append(o.chunk.pictures, make([]*media.I420, frames.Len())...)
		return o.take(frames)
	}
	for i := range frames.Len() {
		if len(o.spare) == 0 {
			o.spare = append(o.spare, media.NewI420(frames.Size()))
		}
		picture := o.spare[len(o.spare)-1]
		if err := frames.ToI420(i, picture); err != nil {
			return err
		}
		o.chunk.pictures, o.spare = append(o.chunk.pictures, picture), o.spare[:len(o.spare)-1]
	}
	return nil
}

// withdraw takes the chunk away, so that it can be made again.
func (o *output) withdraw() (earlier chunk) {
	earlier, o.chunk = o.chunk, chunk{}
	return earlier
}

// restore puts back the first frames of the chunk's earlier making, with their sound.
func (o *output) restore(earlier chunk, kept int) {
	kept = min(max(kept, 0), len(earlier.pictures))
	o.chunk.sound = spliced(earlier.sound, o.chunk.sound, earlier.samplesOf(kept, o.info.Audio))
	o.chunk.pictures = spliced(earlier.pictures, o.chunk.pictures, kept)
}

// samplesOf counts the sound of the chunk's first frames.
func (c chunk) samplesOf(frames int, audio model.Audio) int {
	if len(c.sound) == 0 {
		return 0
	}
	return len(c.sound) / audio.Channels * frames / len(c.pictures) * audio.Channels
}

func spliced[T any](head, tail []T, at int) []T {
	return slices.Concat(head[:min(at, len(head))], tail[min(at, len(tail)):])
}

// flush writes the chunk, which is now final.
func (o *output) flush() error {
	final := o.withdraw()
	if o.file == nil {
		o.written += int64(len(final.pictures))
		return nil
	}
	count, began := int(min(int64(len(final.pictures)), o.most-o.written)), o.info.Rate.Duration(o.written)
	for _, picture := range final.pictures[:count] {
		if err := o.file.Write(picture, o.info.Rate.Duration(o.written)); err != nil {
			return err
		}
		if o.written++; o.progress != nil {
			o.progress(o.written, o.total)
		}
	}
	o.spare = append(o.spare, final.pictures...)
	return o.file.WriteSound(o.info.Audio, final.sound[:final.samplesOf(count, o.info.Audio)], began)
}

func (o *output) close() (Video, error) {
	err := o.flush()
	video := Video{o.written, media.Size{Width: o.info.Width, Height: o.info.Height}, o.info.Rate.Duration(o.written)}
	if err != nil || o.file == nil {
		return video, err
	}
	video.Size.Width, video.Size.Height = (video.Size.Width+1)&^1, (video.Size.Height+1)&^1
	return video, o.file.Close(video.Duration)
}

func (o *output) discard() {
	if o.file != nil {
		o.file.Discard()
	}
}
