package process_test

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// device is where these tests put their tensors. make gpu-check names a real one.
func device() string { return cmp.Or(os.Getenv("WORLDTICK_TEST_DEVICE"), "cpu") }

func pictures(t *testing.T, frames media.Frames) (all []byte) {
	t.Helper()
	picture := media.NewI420(frames.Size())
	for index := range frames.Len() {
		check(t, frames.ToI420(index, picture))
		all = append(all, picture.Pix...)
	}
	return all
}

func TestADevicesI420MatchesTheServers(t *testing.T) {
	t.Parallel()
	needs.Python(t, "torch")
	for valueRange, expressions := range map[string][]string{
		"auto": {
			"noise(2, 3, 21, 37)",
			"noise(2, 21, 37, 3).half()",
			"noise(1, 1, 3, 3, 21, 37).bfloat16()",
			"noise(3, 2, 21, 74).double()[..., ::2].transpose(0, 1)",
			"(noise(2, 21, 37, 3) * 999).int().byte()",
			"noise(2, 3, 21, 37).log()",
			"1 / noise(2, 3, 21, 37).round()",
		},
		"zero_one": {"noise(2, 3, 21, 37)"},
	} {
		t.Run(valueRange, func(t *testing.T) {
			t.Parallel()
			options := testModel(t, "Accelerated", "torch")
			options.Env = []string{"RANGE=" + valueRange}
			s := newSubject(t, options)
			rollout := s.begin()
			for _, expression := range expressions {
				expression = fmt.Sprintf("(%s).to(%q)", expression, device())
				converted := s.eval(rollout, expression).Frames
				raw := s.eval(rollout, "("+expression+").cpu().float().numpy() if "+expression+".is_floating_point() else "+expression+".cpu().numpy()")
				video, err := media.View(raw.Tensor, raw.Layout, raw.Range)
				check(t, err)
				got, want := pictures(t, converted), pictures(t, video)
				same(t, len(want), len(got))
				for i := range want {
					if difference := int(got[i]) - int(want[i]); difference < -1 || difference > 1 {
						t.Fatalf("%s: byte %d is %d, and the server makes %d", expression, i, got[i], want[i])
					}
				}
				same(t, media.NotFinite(video), media.NotFinite(converted))
			}
		})
	}
}

func TestFramesCrossBesideTheNextStep(t *testing.T) {
	t.Parallel()
	needs.Python(t, "torch")
	s := newSubject(t, testModel(t, "Accelerated", "torch"))
	rollout := s.begin()
	want := pictures(t, s.eval(rollout, fmt.Sprintf("noise(2, 3, 21, 37).to(%q)", device())).Frames)
	// The copier is held up until the next step, which also overwrites the tensor.
	first := s.eval(rollout, `(setattr(self, "gate", threading.Event()), setattr(self, "video", noise(2, 3, 21, 37).to("`+device()+`")),
		find(wt._writer.FrameWriter)._copier.submit(self.gate.wait), self.video)[-1]`)
	s.eval(rollout, "(self.video.zero_(), self.gate.set(), None)[-1]")
	same(t, want, pictures(t, first.Frames))

	_, err := rollout.Step(t.Context(), obey("noise(2, 3, 8, 8)"))
	wantFatal(t, err, "its frames are 8x8, and the model declares 37x21")
}

func TestAFaultInTheFramesCopyEndsTheWorker(t *testing.T) {
	t.Parallel()
	needs.Python(t, "torch")
	s := newSubject(t, testModel(t, "Obedient", "torch"))
	fault := "FailsInTheCopy()"
	if device() == "cuda" {
		// The kernel that reads out of bounds fails after the step has returned.
		fault = "noise(2, 3, 4, 6).cuda()[torch.tensor([0, 99]).cuda()]"
	}
	_, err := s.begin().Step(t.Context(), obey(fault))
	wantFatal(t, err, "CUDA error")
	wantFatal(t, model.Fatal(s.awaitLoss()), "CUDA error")
}

// BenchmarkReadback times a chunk of ready float32 frames from the device to I420
// pictures in the server: converted on the device, and converted after the copy.
func BenchmarkReadback(b *testing.B) {
	if device() == "cpu" {
		b.Skip("skipped: it needs an accelerator in WORLDTICK_TEST_DEVICE")
	}
	for name, raw := range map[string]bool{"on-the-device": false, "after-the-copy": true} {
		b.Run(name, func(b *testing.B) {
			options := testModel(b, "Ready", "torch", "floats")
			options.RawFrames = raw
			rollout, picture := newSubject(b, options).begin(), media.NewI420(832, 480)
			measure(b, func() {
				chunk, err := rollout.Step(b.Context(), obey(""))
				check(b, err)
				defer chunk.Release()
				if raw {
					chunk.Frames, err = media.View(chunk.Tensor, chunk.Layout, chunk.Range)
					check(b, err)
				}
				for index := range chunk.Frames.Len() {
					check(b, chunk.Frames.ToI420(index, picture))
				}
			})
		})
	}
}
