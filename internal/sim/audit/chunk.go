package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/session"
)

// breachIn returns words of the error that a chunk must get, or nothing if it keeps the contract.
func (r *rollout) breachIn(chunk *model.Chunk) string {
	info, frames := &r.worker.declared, chunk.Frames
	if frames == nil && len(chunk.Tensor.Shape) > 0 {
		video, err := media.View(chunk.Tensor, chunk.Layout, chunk.Range)
		if err != nil {
			return "not video"
		}
		frames = video
	}
	if frames != nil && frames.Len() > 0 {
		switch width, height := frames.Size(); {
		case (width != info.Width || height != info.Height) && chunk.Frames == nil:
			return fmt.Sprint("check the shape ", chunk.Tensor.Shape)
		case width != info.Width || height != info.Height:
			return fmt.Sprintf("frames of %dx%d", width, height)
		case frames.Len() > r.book.config.MaxChunkFrames:
			return "max_chunk_frames"
		}
	}
	if len(chunk.Audio) > 0 && info.Audio.Rate == 0 {
		return "declares no audio"
	}
	return ""
}

// blame is what the player must be told of a step's failure.
type blame struct {
	words string
	// private means that others in the batch failed alike, so the words may be about their input.
	// With unsure it may or may not be so.
	private, unsure bool
}

func blameFor(own int, results []model.Result) blame {
	err := results[own].Err
	if err == nil || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return blame{}
	}
	alike := 0
	for _, other := range results {
		if other.Err != nil && other.Err.Error() == err.Error() {
			alike++
		}
	}
	return blame{words: fmt.Sprintf("%.200s", err), private: alike > 1}
}

func (b *book) checkBlame(note *session.Note) {
	r := b.rollouts[b.generation]
	if r == nil || !b.worker.isPattern() {
		return
	}
	want, hidden := r.step.blame, strings.Contains(note.Text, "failed on a batch")
	if r.step.blame = (blame{}); want.words == "" || want.unsure && hidden {
		return
	}
	if hidden != want.private || !hidden && !strings.Contains(note.Text, want.words) {
		b.broke(Protocol, "told its player %q of a step that failed with %q; private to the log: %v", note.Text, want.words, want.private)
	}
}

// earful is a few samples of a frame's sound, from its first to its last.
type earful [7]float32

func earfulOf(length int, sample func(int) float32) (e earful) {
	for i := range min(len(e), length) {
		e[i] = sample(i * (length - 1) / (len(e) - 1))
	}
	return e
}

// soundLedger follows a rollout's sound, which is one stream: silence fills
// what a chunk lacks, and up to 20 ms of what it has too much of go to the next.
type soundLedger struct {
	frames int64
	spare  []float32
}

// share deals a chunk's sound out to its frames.
func (l *soundLedger) share(info *model.Info, given []float32, frames int) []earful {
	rate, channels := int64(info.Audio.Rate), info.Audio.Channels
	sounds := make([]earful, frames)
	if rate == 0 {
		return sounds
	}
	samplesIn := func(d time.Duration) int {
		return int(int64(d/time.Second)*rate+(int64(d%time.Second)*rate+5e8)/1e9) * channels
	}
	spare, length, at := l.spare, len(l.spare)+len(given)/channels*channels, 0
	next := func(i int) float32 {
		var sample float32
		if i += at; i < len(spare) {
			sample = spare[i]
		} else if i < length {
			sample = given[i-len(spare)]
		}
		if math.IsNaN(float64(sample)) {
			return 0
		}
		return min(max(sample, -1), 1)
	}
	for i := range frames {
		count := samplesIn(info.Rate.Duration(l.frames+1)) - samplesIn(info.Rate.Duration(l.frames))
		sounds[i] = earfulOf(count, next)
		l.frames, at = l.frames+1, at+count
	}
	l.spare = nil
	for i := range min(length-at, samplesIn(20*time.Millisecond)) {
		l.spare = append(l.spare, next(i))
	}
	return sounds
}

// replay checks what a recording relies on: that a step's window and events give its whole input again.
func (r *rollout) replay(step *model.Step) {
	const replayedSteps = 64 // of each rollout, to spare long runs the time
	if r.replayer == nil || step.Index >= replayedSteps {
		return
	}
	again, err := r.replayer.Replay(step.Input.Window, step.Input.Events, r.rewound)
	if len(again.Events) == 0 && len(step.Input.Events) == 0 {
		again.Events = step.Input.Events // nil or not
	}
	if err != nil || !reflect.DeepEqual(again, step.Input) {
		r.book.broke(InputKept, "gave step %d an input that a replay of its events does not give (%v):\n%+v\n%+v", step.Index, err, step.Input, again)
	}
}

// beginReplay takes only a rollout that inherits no input from the line or from an earlier one.
func (r *rollout) beginReplay(wanted input.Spec) {
	if b, info := r.book, &r.worker.declared; r.worker.isPattern() && len(b.rollouts) == 1 && b.rollouts[0] == r && b.position == 0 {
		r.replayer, _ = input.NewPipeline(info.Input.Tailored(wanted), input.Options{Width: info.Width, Height: info.Height})
	}
}

// checkStages holds a step's report to the stages that the model named, of which 32 are kept.
func (b *book) checkStages(note *session.Note, given []model.Stage) {
	if !slices.Equal(note.Stages, given[:min(len(given), 32)]) {
		b.broke(Figures, "reports the stages %v of step %d, and the model named %v", note.Stages, note.Step, given)
	}
}
