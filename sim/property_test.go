package sim_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/sim"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

func litWhileHeld(frame sim.Frame) error {
	if lit := frame.Picture.Pix[0] > 128; lit != frame.Held("w") {
		return errors.New("the lamp does not follow W")
	}
	return nil
}

func TestTheLampFollowsItsKeyInAnyScenario(t *testing.T) {
	info, _ := lamp{}.Describe(t.Context())
	lit := 0
	rapid.Check(t, func(t *rapid.T) {
		result, err := sim.Scenarios(info).Draw(t, "scenario").Run(lampAt(100*time.Millisecond), sim.OnFrame(func(frame sim.Frame) error {
			if frame.Held("w") {
				lit++
			}
			return litWhileHeld(frame)
		}))
		if err != nil || len(result.Failures) > 0 {
			t.Fatalf("%v, %+v", err, result)
		}
	})
	if lit == 0 {
		t.Error("no generated player pressed the key")
	}
}

func TestAFrameThatBreaksAPropertyFailsTheRun(t *testing.T) {
	scenario := sim.Scenario{
		Duration: 4 * time.Second,
		Clients: []sim.Client{{Name: "ann", Script: []sim.Action{
			{Do: sim.Connect}, {At: time.Second, Do: sim.Reset}, sim.Tap(2*time.Second, "w", 300*time.Millisecond),
		}}},
		Expect: []string{"ann.frames_shown > 1000"},
	}
	result, err := scenario.Run(lampAt(100*time.Millisecond), sim.OnFrame(func(frame sim.Frame) error {
		if frame.Client == "ann" && frame.Session == 1 && frame.Generation == 1 && frame.Held("w") && frame.At > 2*time.Second {
			return errors.New("too bright")
		}
		return nil
	}))
	if err != nil || len(result.Failures) != 2 || !strings.Contains(result.Report, "too bright") || !strings.Contains(result.Report, "frames_shown > 1000") {
		t.Fatalf("%v, %+v", err, result)
	}
}
