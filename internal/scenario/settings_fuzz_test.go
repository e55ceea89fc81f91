package scenario

import "testing"

func FuzzSettingsAndLimits(f *testing.F) {
	f.Add("model.step_time=200ms", "latency.p90 <= 1s")
	f.Add("clients.player.link.down.loss=2%", "player.freezes == 0 during 1s..2s")
	f.Fuzz(func(t *testing.T, setting, limit string) {
		s, err := Parse("fuzz.yaml", []byte("duration: 5s\nclients: {player: {script: [{at: 0s, do: connect}]}}"))
		if err != nil {
			t.Fatal(err)
		}
		if changed, err := s.With([]string{setting}); err == nil && changed.Validate() != nil {
			t.Errorf("%q gave a scenario that is not valid", setting)
		}
		if limits, err := ParseLimits([]string{limit}); err == nil {
			if limited, err := s.Limited(limits); err == nil && len(limited.Expect) == 0 {
				t.Errorf("%q was taken, and limits nothing", limit)
			}
		}
	})
}
