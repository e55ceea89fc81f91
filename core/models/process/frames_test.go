package process_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/base/quantile"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// wantRamp checks for the values of ramp in models.py, pixel by pixel.
func wantRamp(t *testing.T, chunk model.Chunk, dtype tensor.DType) {
	t.Helper()
	same(t, dtype, chunk.Tensor.DType)
	video, err := media.View(chunk.Tensor, chunk.Layout, tensor.ByteRange)
	check(t, err)
	const frameBytes = 4 * 6 * 3
	got, want := make([]byte, video.Len()*frameBytes), make([]byte, 2*frameBytes)
	for frame := range video.Len() {
		check(t, video.ToRGB(frame, got[frame*frameBytes:][:frameBytes]))
	}
	for i := range want {
		want[i] = byte(i)
	}
	same(t, want, got)
}

func TestEveryTypeAndStrideArrives(t *testing.T) {
	t.Parallel()
	for library, cases := range map[string]map[string]tensor.DType{
		"numpy": {
			"ramp().astype('uint8')":                              tensor.Uint8,
			"ramp().astype('float64')":                            tensor.Float32,
			"ramp().astype('>f4')":                                tensor.Float32,
			"ramp().astype('float16').transpose(0, 3, 1, 2)":      tensor.Float16,
			"np.asfortranarray(ramp().astype('uint8'))":           tensor.Uint8,
			"ramp()[..., ::-1].astype('uint8').copy()[..., ::-1]": tensor.Uint8,
			"ramp().astype('uint8').repeat(2, 2)[:, :, ::2]":      tensor.Uint8,
		},
		"torch": {
			"torch.tensor(ramp()).byte()":                                              tensor.Uint8,
			"torch.tensor(ramp()).double().requires_grad_()":                           tensor.Float32,
			"torch.tensor(ramp()).bfloat16().permute(0, 3, 1, 2)":                      tensor.BFloat16,
			"torch.tensor(ramp()).half().permute(0, 3, 1, 2).contiguous()[None, None]": tensor.Float16,
			"torch.tensor(ramp()).float().repeat(2, 2, 2, 2)[2:, 4:, :6, 3:]":          tensor.Float32,
		},
	} {
		t.Run(library, func(t *testing.T) {
			t.Parallel()
			needs.Python(t, library)
			s := newSubject(t, testModel(t, "Obedient", library))
			rollout := s.begin()
			for expression, dtype := range cases {
				t.Run(expression, func(t *testing.T) { wantRamp(t, s.eval(rollout, expression), dtype) })
			}
		})
	}
}

func TestFramesStayValidUntilReleased(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Obedient"))
	rollout := s.begin()
	var held []model.Chunk
	// More than the pool has buffers, and of sizes that make it regrow them.
	for level := range 200 {
		chunk := s.eval(rollout, fmt.Sprintf("grey(%d, %d)", level, 1+level%70))
		if level%3 == 0 {
			chunk.Release()
			chunk = model.Chunk{}
		}
		held = append(held, chunk)
	}
	check(t, s.Close())
	for level, chunk := range held {
		if chunk.Release != nil && !bytes.Equal(chunk.Tensor.Data, bytes.Repeat([]byte{byte(level)}, (1+level%70)*4*6*3)) {
			t.Fatalf("chunk %d was overwritten", level)
		}
	}
}

func TestReleasedMemoryIsUsedAgain(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Obedient"))
	rollout := s.begin()
	first := s.eval(rollout, "grey(1)")
	first.Release()
	if second := s.eval(rollout, "grey(2)"); &second.Tensor.Data[0] != &first.Tensor.Data[0] {
		t.Error("the second chunk has new memory")
	}
}

func TestRefusedEarlyFramesFailOnlyTheStep(t *testing.T) {
	t.Parallel()
	s := newSubject(t, testModel(t, "Obedient"))
	rollout := s.begin()
	step, refusal, offers := obey("step.emit(grey(1)) or step.emit(grey(2)) or grey(3)"), errors.New("too many"), 0
	step.Emit = func(chunk model.Chunk) error {
		offers++
		chunk.Release()
		return refusal
	}
	if _, err := rollout.Step(t.Context(), step); !errors.Is(err, refusal) || offers != 1 {
		t.Fatalf("got %v after %d offers", err, offers)
	}
	same(t, byte(4), s.eval(rollout, "grey(4)").Tensor.Data[0])
}

// BenchmarkBridge times a step whose frames are ready, so all of it is the
// bridge: the call, the copy into shared memory and the answer. "copy" is one
// plain copy of the same bytes, for scale.
func BenchmarkBridge(b *testing.B) {
	const chunkBytes = 12 * 480 * 832 * 3
	b.Run("copy", func(b *testing.B) {
		from, to := bytes.Repeat([]byte{1}, chunkBytes), [2][]byte{make([]byte, chunkBytes), make([]byte, chunkBytes)}
		measure(b, func() {
			copy(to[0], from)
			to[0], to[1] = to[1], to[0]
		})
	})
	for _, library := range []string{"numpy", "torch"} {
		b.Run(library, func(b *testing.B) {
			python := needs.Python(b, library)
			rollout := newSubject(b, process.Options{Command: []string{python, "testdata/models.py", "Ready", library}}).begin()
			// The previous chunk is still being played while the next is made.
			playing := func() {}
			measure(b, func() {
				chunk, err := rollout.Step(b.Context(), fullStep(nil))
				if err != nil || len(chunk.Tensor.Data) != chunkBytes {
					b.Fatal(err, len(chunk.Tensor.Data))
				}
				playing()
				playing = chunk.Release
			})
			playing()
		})
	}
}

func measure(b *testing.B, work func()) {
	// Each of the two buffers is mapped on first use.
	work()
	work()
	var times []float64
	for b.Loop() {
		began := time.Now()
		work()
		times = append(times, time.Since(began).Seconds()*1000)
	}
	slices.Sort(times)
	b.ReportMetric(quantile.Of(times, 0.5), "median-ms")
	b.ReportMetric(quantile.Of(times, 0.99), "p99-ms")
}
