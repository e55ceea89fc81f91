package fuzz

import "slices"

// aim is a set of kinds that a rare branch needs all at once, which coins seldom give.
type aim struct {
	// mark names the branch.
	mark  string
	needs []kind
	// full is set if only that fidelity has the branch.
	full bool
}

var aims = []aim{
	{"input: a prompt is sent again after a failed step", []kind{textEvents, livePrompts, liveControls, stepErrors}, false},
	{"input: a release enters the full buffer", []kind{floods, tightLimits, analogInput}, false},
	{"input: a tap in skipped time shows on the first frame", []kind{stalls, stuckKeys, vehicles, analogInput}, false},
	{"session: a prompt starts the next generation", []kind{finiteRollouts, textEvents, livePrompts, resuming, reloads}, false},
	{"session: a resume replaces a live connection", []kind{resuming, reloads, vanishings, stuckKeys}, false},
	{"session: a waiting player gets a place", []kind{waitingLines, goodbyes, reloads, sessionLimits}, false},
	{"session: the idle limit passes", []kind{sessionLimits, stuckKeys, otherSpellings}, false},
	{"session: a reset comes during a call", []kind{resets, extraWork, callFaults, rewinding, seeds, startInputs}, false},
	{"session: offers keep coming and none connects", []kind{resuming, reloads, slowLinks, tightLimits}, false},
	{"manager: an offer that has not connected gives way", []kind{greedyVisitors, strayOffers, crowds}, false},
	{"host: a remake would delay another session", []kind{rewinding, crowds, stuckKeys}, false},
	{"session: a step begins early, at the scheduler's request", []kind{batches, crowds, manyWorkers}, false},
	{"host: a reset waits for spare time", []kind{resets, crowds, extraWork}, false},
	{"stream: a frame was dropped for a congested link", []kind{slowLinks, webSockets}, true},
	{"rtc: repairs were given up for a keyframe", []kind{blackouts, lossyLinks, oddPictures}, true},
	{"stream: a keyframe request waited for the rate limit", []kind{keyframeStorms, spectators, sound}, true},
	{"rtc: a slow spectator skipped to a later keyframe", []kind{spectators, slowLinks, blackouts, webSockets}, true},
	{"stream: the sender queue replaced its oldest frame", []kind{slowEncoders, sound}, true},
}

// sessionTrouble is what core fidelity tests at a tenth of the cost, and leaves the media path little to carry.
var sessionTrouble = []kind{
	splitClocks, slowSteps, finiteRollouts, stepErrors, deadlyFaults, callFaults, sessionLimits, tightLimits, lateTimers, shutdowns, crashes,
	waitingLines, greedyVisitors,
}

// favourMedia keeps the pattern playing in most full runs, and in some over a link that it can fill.
func (s *swarm) favourMedia() {
	if s.seldom() {
		return
	}
	for _, k := range sessionTrouble {
		s.on[k] = false
	}
	s.on[crowds] = s.on[crowds] && s.seldom()
	if s.evenly(0, 2) == 0 {
		s.on[longPlay], s.on[sound] = true, s.seldom()
		s.on[goodbyes], s.on[vanishings], s.on[reloads], s.on[floods], s.on[stalls], s.on[strayOffers] = false, false, false, false, false, false
	}
}

// steer gives one run in three an aim: its kinds are on, and most others off.
func (s *swarm) steer(full bool) {
	if s.evenly(0, 2) > 0 {
		return
	}
	chosen := oneOf(s, slices.DeleteFunc(slices.Clone(aims), func(a aim) bool { return a.full != full })...)
	for k := range kindCount {
		s.on[k] = slices.Contains(chosen.needs, k) || s.on[k] && !rare[k] && s.seldom()
	}
}
