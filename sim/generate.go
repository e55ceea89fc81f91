package sim

import (
	"fmt"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/sim/check"
)

// Scenarios generates short scenarios in which players use whatever a model
// declares, reset, reload and leave. They have no expectations, so state your
// own on the Result or with OnFrame. rapid shrinks one that fails.
func Scenarios(info model.Info) *rapid.Generator[Scenario] {
	places := min(max(info.MaxRollouts, 1), 4)
	policies := []input.Policy{"", input.Aligned, input.Eager}
	if info.Rewinds {
		policies = append(policies, input.Rewind)
	}
	clients := rapid.SliceOfN(clientsOf(&info), 1, places)
	return rapid.Custom(func(t *rapid.T) Scenario {
		s := Scenario{
			Clients:     clients.Draw(t, "clients"),
			InputPolicy: rapid.SampledFrom(policies).Draw(t, "policy"),
			Seed:        rapid.Uint64Range(1, 9999).Draw(t, "seed"),
		}
		s.MaxSessions = len(s.Clients)
		for i := range s.Clients {
			client := &s.Clients[i]
			client.Name = fmt.Sprint("p", i+1)
			for _, action := range client.Script {
				s.Duration = max(s.Duration, action.At+action.Hold)
			}
		}
		// Time for the last input to be shown.
		s.Duration = (s.Duration + 3*info.Rate.Duration(int64(info.Frames)) + 2*time.Second).Truncate(time.Second)
		return s
	})
}

func clientsOf(info *model.Info) *rapid.Generator[Client] {
	actions := rapid.SliceOfN(actionsOf(info), 0, 24)
	return rapid.Custom(func(t *rapid.T) Client {
		now := spans(2*time.Second).Draw(t, "arrival")
		client := Client{Delay: spans(150*time.Millisecond).Draw(t, "delay"), Script: []Action{{At: now, Do: Connect, Inputs: check.StartInputs(info, 0)}}}
		now += time.Second // for the connection to open
		for _, action := range actions.Draw(t, "script") {
			now += action.At
			action.At = now
			client.Script = append(client.Script, action)
		}
		return client
	})
}

// actionsOf generates actions whose At is the pause before them.
func actionsOf(info *model.Info) *rapid.Generator[Action] {
	var menu []Action
	for _, in := range check.Inputs(&info.Input) {
		for _, use := range in.Uses {
			menu = append(menu, Action{Do: Input, Event: use})
		}
	}
	menu = append(menu, Action{Do: Reset}, Action{Do: Reload, Inputs: check.StartInputs(info, 1)}, Action{Do: Disconnect})
	return rapid.Custom(func(t *rapid.T) Action {
		action := rapid.SampledFrom(menu).Draw(t, "action")
		if action.At = spans(2*time.Second).Draw(t, "pause"); action.Event.Kind == input.KeyDown {
			action.Hold = spans(2*time.Second).Draw(t, "hold")
		}
		return action
	})
}

// spans generates times in steps of 10 ms, which keep a file readable.
func spans(most time.Duration) *rapid.Generator[time.Duration] {
	const grain = 10 * time.Millisecond
	return rapid.Map(rapid.Int64Range(0, int64(most/grain)), func(grains int64) time.Duration { return time.Duration(grains) * grain })
}
