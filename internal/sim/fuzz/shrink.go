package fuzz

import (
	"reflect"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/models/pattern"
	"github.com/worldtick/worldtick/internal/scenario"
)

// shrinker makes a plan smaller for as long as it fails in the same way. It
// works on the plan and not on the bits behind it, since what matters is that
// the file is short: fewer lines, and more keys at their defaults.
type shrinker struct {
	best       plan
	stillFails func(*scenario.Scenario) bool
	progressed bool
}

// shrink offers stillFails ever shorter scenarios. The last that it accepts is
// the result. It bounds the work, by answering false once its budget is spent.
func shrink(failing plan, stillFails func(*scenario.Scenario) bool) {
	s := &shrinker{best: failing, stillFails: stillFails, progressed: true}
	for s.progressed {
		s.progressed = false
		s.try(func(p *plan) { p.recovers = false })
		s.try(func(p *plan) { p.world.Fidelity = scenario.Core })
		s.try(func(p *plan) { p.stayers = nil })
		s.try(func(p *plan) { p.watched = false })
		s.try(func(p *plan) { p.transport = "" })
		thin(s, func(p *plan) *[]scenario.Client { return &p.world.Clients })
		thin(s, func(p *plan) *[]pattern.Fault { return &p.world.Model.Faults })
		s.toDefaults(func(p *plan) any { return &p.world.Server }, scenario.Default().Server)
		for i := range s.best.world.Clients {
			s.simplifyClient(i)
		}
		plain := scenario.Default().Model
		if s.best.timed {
			plain.StepTime = s.best.world.Model.StepTime // The default may be slower than real time, which clutters the events.
		} else if s.best.isPattern {
			plain = plainModel(s.best.world.Fidelity)
		}
		s.toDefaults(func(p *plan) any { return &p.world.Model }, plain)
		s.shorten()
	}
}

// try keeps a change if the plan is still valid and still fails.
func (s *shrinker) try(change func(*plan)) bool {
	candidate := s.best
	candidate.world.Clients = slices.Clone(candidate.world.Clients)
	for i := range candidate.world.Clients {
		candidate.world.Clients[i].Script = slices.Clone(candidate.world.Clients[i].Script)
	}
	if change(&candidate); reflect.DeepEqual(candidate, s.best) {
		return false
	}
	if whole := candidate.whole(); whole.Validate() != nil || !s.stillFails(whole) {
		return false
	}
	s.best, s.progressed = candidate, true
	return true
}

// literal returns a plan that is a whole scenario already, with its own duration and no recovery.
func literal(of subject, s *scenario.Scenario) plan {
	p := plan{subject: of, world: *s}
	p.world.Expect = nil
	return p
}

func (p *plan) whole() *scenario.Scenario {
	if p.world.Duration > 0 {
		return new(p.world)
	}
	return p.scenario()
}

// shorten cuts a literal plan's end, and gives it the default seed.
func (s *shrinker) shorten() {
	if s.best.world.Duration == 0 {
		return
	}
	for cut := s.best.world.Duration / 2; cut >= time.Second; cut /= 2 {
		s.try(func(p *plan) { p.world.Duration = max(p.world.Duration-cut, time.Second).Round(time.Second) })
	}
	s.try(func(p *plan) { p.world.Seed = scenario.Default().Seed })
}

// thin removes runs of a list's items, from all of them down to one at a time.
func thin[Item any](s *shrinker, list func(*plan) *[]Item) {
	for run := len(*list(&s.best)); run > 0; run /= 2 {
		for end := len(*list(&s.best)); end >= run; end -= run {
			s.try(func(p *plan) { *list(p) = slices.Concat((*list(p))[:end-run], (*list(p))[end:]) })
		}
	}
}

// toDefaults tries each field of a struct at its default.
func (s *shrinker) toDefaults(part func(*plan) any, defaults any) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(defaults)) {
		if !field.Anonymous {
			s.try(func(p *plan) {
				reflect.ValueOf(part(p)).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(defaults).FieldByIndex(field.Index))
			})
		}
	}
}

func (s *shrinker) simplifyClient(client int) {
	script := func(p *plan) *[]scenario.Action { return &p.world.Clients[client].Script }
	thin(s, script)
	s.try(func(p *plan) { p.world.Clients[client].Visitor = "" })
	s.try(func(p *plan) { p.world.Clients[client].Seed = nil })
	s.try(func(p *plan) { p.world.Clients[client].Transport = scenario.WebRTC })
	s.toDefaults(func(p *plan) any { return &p.world.Clients[client].Link }, scenario.DefaultLink())
	for line := range *script(&s.best) {
		edit := func(change func(*scenario.Action)) bool {
			return s.try(func(p *plan) { change(&(*script(p))[line]) })
		}
		if !edit(func(a *scenario.Action) { a.Every, a.Times = 0, 0 }) {
			edit(func(a *scenario.Action) { a.Times = (a.Times + 1) / 2 })
		}
		edit(func(a *scenario.Action) { a.Hold = nil })
		edit(func(a *scenario.Action) { a.Inputs = nil })
		for _, grain := range []time.Duration{time.Hour, time.Second, 100 * ms} {
			if edit(func(a *scenario.Action) { a.At = a.At.Truncate(grain) }) {
				break
			}
		}
	}
}
