package scenario

import (
	"maps"
	"slices"
	"strings"
)

// NeedsFull returns the keys that are set and act only in full fidelity.
func (s *Scenario) NeedsFull() []string {
	set, usual := map[string]bool{"server.encode_time": s.Server.EncodeTime > 0}, DefaultLink()
	for _, client := range s.Clients {
		client.eachWay(func(_ string, way Link) {
			for key, differs := range map[string]bool{
				"loss": way.Loss > 0 && way.Loss < 100, "burst": way.Burst > 0, "rate": way.Rate < usual.Rate,
				"trace": way.Trace != "", "reorder": way.Reorder > 0, "duplicate": way.Duplicate > 0,
			} {
				set["link."+key] = set["link."+key] || differs
			}
		})
	}
	maps.DeleteFunc(set, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(set))
}

// Warnings name the settings that have no effect.
func (s *Scenario) Warnings() (warnings []string) {
	if keys := s.NeedsFull(); s.Fidelity == Core && len(keys) > 0 {
		warnings = append(warnings, "no effect in core fidelity: "+strings.Join(keys, ", ")+`; use "fidelity: full"`)
	}
	for _, client := range s.Clients {
		var hasBurst, hasLoss bool
		client.eachWay(func(_ string, way Link) {
			hasBurst, hasLoss = hasBurst || way.Burst > 0, hasLoss || way.Burst > 0 && way.Loss > 0
		})
		if hasBurst && !hasLoss {
			warnings = append(warnings, "the burst on the link of "+client.Name+" has no effect without loss")
		}
	}
	if s.Model.BatchTime != nil && s.Server.MaxSessions == 1 && len(s.Everyone()) > 1 {
		warnings = append(warnings, "model.batch_time has no effect while server.max_sessions is 1")
	}
	return warnings
}
