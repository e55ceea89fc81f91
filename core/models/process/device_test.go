package process_test

import (
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func pictures(t *testing.T, frames media.Frames) (all []byte) {
	t.Helper()
	picture := media.NewI420(frames.Size())
	for index := range frames.Len() {
		check(t, frames.ToI420(index, picture))
		all = append(all, picture.Pix...)
	}
	return all
}

// The tensors are on the CPU unless WORLDTICK_TEST_DEVICE names a device, as make gpu-check does.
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
				expression = "(" + expression + ").to(os.getenv('WORLDTICK_TEST_DEVICE', 'cpu'))"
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
	want := pictures(t, s.eval(rollout, "noise(2, 3, 21, 37)").Frames)
	// The copier is held up until the next step, which also overwrites the tensor.
	first := s.eval(rollout, `(setattr(self, "gate", threading.Event()), setattr(self, "video", noise(2, 3, 21, 37)),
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
	_, err := s.begin().Step(t.Context(), obey("FailsInTheCopy()"))
	wantFatal(t, err, "CUDA error: illegal memory access")
	wantFatal(t, model.Fatal(s.awaitLoss()), "CUDA error")
}
