package quality

import (
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/stack"
)

// Knock allows for a raw hello, which may watch any session for a moment and is not followed.
func (s watchedStack) Knock(caller stack.Caller, action *scenario.Action, answered func(stack.Answer)) {
	if m := s.monitor; action.Do == scenario.Hello {
		m.locked(func() {
			m.totals.connections++
			m.totals.quirky = true
			for _, f := range m.feeds {
				if strings.Contains(strings.ToLower(action.Text), "watch") {
					f.wantedAt = forever
					f.spectators += 2 // so that none counts as the lone one
				}
			}
		})
	}
	s.Stack.Knock(caller, action, answered)
}
