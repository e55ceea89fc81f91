package fuzz

import (
	"time"

	"pgregory.net/rapid"
)

// kind is a sort of fault or feature. Each run switches a random subset off:
// with all of them on, the deadly ones would end every session before the subtle ones met.
type kind int

const (
	oddPictures kind = iota
	oddChunks
	splitClocks
	oddCaches
	slowSteps
	unevenSteps
	extraWork
	warmUps
	finiteRollouts
	stalls
	stepErrors
	deadlyFaults
	emptyChunks
	ownKeys
	vehicles
	callFaults
	sound
	batches

	crowds
	waitingLines
	resuming
	sessionLimits
	tightLimits
	eagerInput
	lateTimers
	slowEncoders
	shutdowns
	rewinding
	manyWorkers
	crashes
	greedyVisitors

	lossyLinks
	slowLinks
	blackouts
	webSockets
	longPlay

	stuckKeys
	textEvents
	analogInput
	liveControls
	livePrompts
	startInputs
	seeds
	otherSpellings
	resets
	reloads
	goodbyes
	vanishings
	strayOffers
	badMessages
	floods
	keyframeStorms
	spectators

	kindCount
)

// rare kinds hide the others, since they end sessions or leave no steady play to check.
var rare = map[kind]bool{
	finiteRollouts: true, deadlyFaults: true, sessionLimits: true, slowSteps: true, slowEncoders: true, shutdowns: true,
	crashes: true, callFaults: true, warmUps: true,
}

// swarm draws the parts of one scenario.
type swarm struct {
	t  *rapid.T
	on [kindCount]bool
}

func newSwarm(t *rapid.T) *swarm {
	s := &swarm{t: t}
	for k := range kindCount {
		s.on[k] = s.coin() && (!rare[k] || s.coin())
	}
	s.on[shutdowns] = s.on[shutdowns] && s.coin()
	return s
}

func (s *swarm) coin() bool { return rapid.Bool().Draw(s.t, "coin") }

// seldom is true one time in four, and usually three.
func (s *swarm) seldom() bool {
	first := s.coin()
	return first && s.coin()
}

func (s *swarm) usually() bool {
	first := s.coin()
	return first || s.coin()
}

// between favours the ends of its range, as rapid does.
func (s *swarm) between(least, most int) int { return rapid.IntRange(least, most).Draw(s.t, "number") }

// span draws whole milliseconds, which keep a file readable and make instants coincide.
func (s *swarm) span(least, most time.Duration) time.Duration {
	return time.Duration(s.evenly(int(least.Milliseconds()), int(most.Milliseconds()))) * time.Millisecond
}

// evenly halves its range by coins, since rapid's own ranges lean far towards small values.
func (s *swarm) evenly(least, most int) int {
	for least < most {
		if middle := (least + most) / 2; s.coin() {
			least = middle + 1
		} else {
			most = middle
		}
	}
	return least
}

func oneOf[T any](s *swarm, choices ...T) T { return choices[s.evenly(0, len(choices)-1)] }
