// Package loop is the simulator's one scheduler. Inside a synctest bubble time
// is exact but the order of goroutines is not, so everything that the simulator
// does happens here, one action at a time, each after the world has come to rest.
package loop

import (
	"container/heap"
	"sync"
	"testing/synctest"
	"time"
)

// Loop runs actions in order of time, then of lane, then of posting.
type Loop struct {
	// Breathe, if set, is called every few actions while the world is at rest.
	Breathe func()

	start time.Time
	ran   uint64

	mu      sync.Mutex
	actions actions
	posted  uint64
	alarm   *time.Timer
	// wakeAt is when the alarm will ring, or awake while Run is not waiting for it.
	wakeAt time.Duration
}

const (
	awake            = -1
	actionsPerBreath = 128
)

// Lane orders the actions of one instant. Two goroutines that may post at the
// same instant need different lanes.
type Lane uint64

// New returns a Loop whose time starts now. Call it inside the bubble.
func New() *Loop {
	alarm := time.NewTimer(time.Hour)
	alarm.Stop()
	return &Loop{start: time.Now(), alarm: alarm, wakeAt: awake}
}

// Rewind makes the present time 0. Call it while the world is at rest, before any action.
func (l *Loop) Rewind() { l.start = time.Now() }

// Now returns the virtual time since the loop was made.
func (l *Loop) Now() time.Duration { return time.Since(l.start) }

// Since returns an instant as virtual time.
func (l *Loop) Since(t time.Time) time.Duration { return t.Sub(l.start) }

// After posts an action for later. Like At, it may be called from any goroutine.
func (l *Loop) After(delay time.Duration, lane Lane, do func()) { l.At(l.Now()+delay, lane, do) }

// At posts an action for a time that is not in the past.
func (l *Loop) At(at time.Duration, lane Lane, do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.posted++
	heap.Push(&l.actions, &action{at, lane, l.posted, do})
	if at < l.wakeAt {
		l.wakeAt = at
		l.alarm.Reset(at - l.Now())
	}
}

// Park blocks another goroutine until its lane's turn, and takes no virtual time.
func (l *Loop) Park(lane Lane) {
	turn := make(chan struct{})
	l.After(0, lane, func() { close(turn) })
	<-turn
}

// Run carries out actions until a time, or until done reports true if it is not nil.
func (l *Loop) Run(until time.Duration, done func() bool) {
	for {
		synctest.Wait()
		if done != nil && done() {
			return
		}
		do, finished := l.next(until)
		switch {
		case finished:
			return
		case do != nil:
			if l.ran++; l.ran%actionsPerBreath == 0 && l.Breathe != nil {
				l.Breathe()
			}
			do()
			if done == nil && l.doze(until) {
				<-l.alarm.C
			}
		default:
			<-l.alarm.C
		}
	}
}

// doze sets the alarm if nothing is due yet, which saves a wait for the world
// to come to rest. An action that is posted meanwhile moves the alarm.
func (l *Loop) doze(until time.Duration) bool {
	now := l.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.setAlarm(now, until)
}

func (l *Loop) setAlarm(now, until time.Duration) bool {
	if len(l.actions) > 0 {
		until = min(until, l.actions[0].at)
	}
	if until <= now {
		return false
	}
	l.wakeAt = until
	l.alarm.Reset(until - now)
	return true
}

// next returns an action that is due, or else sets the alarm.
func (l *Loop) next(until time.Duration) (do func(), finished bool) {
	now := l.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeAt = awake
	if len(l.actions) > 0 && l.actions[0].at <= now {
		return heap.Pop(&l.actions).(*action).do, false
	}
	return nil, !l.setAlarm(now, until)
}

type action struct {
	at     time.Duration
	lane   Lane
	posted uint64
	do     func()
}

type actions []*action

func (a actions) Len() int      { return len(a) }
func (a actions) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *actions) Push(x any)   { *a = append(*a, x.(*action)) }

func (a actions) Less(i, j int) bool {
	x, y := a[i], a[j]
	if x.at != y.at {
		return x.at < y.at
	}
	if x.lane != y.lane {
		return x.lane < y.lane
	}
	return x.posted < y.posted
}

func (a *actions) Pop() any {
	last := len(*a) - 1
	popped := (*a)[last]
	(*a)[last] = nil
	*a = (*a)[:last]
	return popped
}
