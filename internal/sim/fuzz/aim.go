package fuzz

import "slices"

// aim is a set of kinds that a rare branch needs all at once, which coins seldom give.
type aim struct {
	needs []kind
	// full is set if only that fidelity has the branch.
	full bool
}

var aims = []aim{
	{[]kind{textEvents, livePrompts, liveControls, stepErrors}, false},              // a prompt is sent again after a failed step
	{[]kind{floods, tightLimits, analogInput}, false},                               // a release enters the full buffer
	{[]kind{stalls, stuckKeys, vehicles, analogInput}, false},                       // a tap in skipped time shows on the first frame
	{[]kind{finiteRollouts, textEvents, livePrompts, resuming, reloads}, false},     // a prompt starts the next generation
	{[]kind{resuming, reloads, vanishings, stuckKeys}, false},                       // a resume replaces a live connection
	{[]kind{waitingLines, goodbyes, reloads, sessionLimits}, false},                 // a waiting player gets a place
	{[]kind{sessionLimits, stuckKeys, otherSpellings}, false},                       // the idle limit passes
	{[]kind{resets, extraWork, callFaults, rewinding, seeds, startInputs}, false},   // a reset comes during a call
	{[]kind{resuming, reloads, slowLinks, tightLimits}, false},                      // offers keep coming and none connects
	{[]kind{greedyVisitors, strayOffers, crowds}, false},                            // an offer that has not connected gives way
	{[]kind{rewinding, crowds, stuckKeys}, false},                                   // a remake would delay another session
	{[]kind{batches, crowds, manyWorkers}, false},                                   // a step begins early, at the scheduler's request
	{[]kind{resets, crowds, extraWork}, false},                                      // a reset waits for spare time
	{[]kind{crowds, slowSteps, unevenSteps, stalls}, false},                         // a request goes ahead of an older one
	{[]kind{crashes, waitingLines, manyWorkers, crowds, extraWork, reloads}, false}, // the model is lost
	{[]kind{deadlyFaults, waitingLines, resets, manyWorkers, crowds}, false},        // a call passes its limit
	{[]kind{rewinding, unevenSteps, stuckKeys, vehicles, analogInput}, false},       // a remade frame comes after its slot
	{[]kind{shutdowns, waitingLines, resuming, vanishings, reloads}, false},         // a player leaves the line
	{[]kind{warmUps, unevenSteps, slowSteps, crashes}, false},                       // a warm-up lasts until step times settle
	{[]kind{liveControls, livePrompts, badMessages}, false},                         // a value is at the edge of its declaration
	{[]kind{callFaults, deadlyFaults, stepErrors, rewinding, stuckKeys}, false},     // a call other than the step fails
	{[]kind{slowLinks, webSockets}, true},                                           // a frame was dropped for a congested link
	{[]kind{blackouts, lossyLinks, oddPictures}, true},                              // repairs were given up for a keyframe
	{[]kind{keyframeStorms, spectators, sound}, true},                               // a keyframe request waited for the rate limit
	{[]kind{spectators, slowLinks, blackouts, webSockets}, true},                    // a slow spectator skipped to a later keyframe
	{[]kind{slowEncoders, sound}, true},                                             // the sender queue replaced its oldest frame
}

// A campaign with no core runs aims one run in sessionAimEvery at the session, or it would miss those marks.
const sessionAimEvery = 5

// sessionTrouble is what core fidelity tests at a tenth of the cost, and leaves the media path little to carry.
var sessionTrouble = []kind{
	splitClocks, slowSteps, finiteRollouts, stepErrors, deadlyFaults, callFaults, sessionLimits, tightLimits, lateTimers, shutdowns, crashes,
	waitingLines, greedyVisitors, warmUps,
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
	if s.evenly(0, 5) == 0 {
		s.on[longPlay], s.on[sound] = true, s.seldom()
		s.on[goodbyes], s.on[vanishings], s.on[reloads], s.on[floods], s.on[stalls], s.on[strayOffers] = false, false, false, false, false, false
	}
}

// steer gives a run an aim: its kinds are on, and most others off.
func (s *swarm) steer(full bool) {
	chosen := oneOf(s, slices.DeleteFunc(slices.Clone(aims), func(a aim) bool { return a.full != full })...)
	for k := range kindCount {
		s.on[k] = slices.Contains(chosen.needs, k) || s.on[k] && !rare[k] && s.seldom()
	}
}
