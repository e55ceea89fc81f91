// Package event has two ways for goroutines to wake each other.
package event

import "sync"

// Once is something that happens once, and that any number may wait for.
type Once struct {
	once sync.Once
	done chan struct{}
}

// New returns a Once that has not happened.
func New() *Once { return &Once{done: make(chan struct{})} }

// Fire makes it happen. Later calls do nothing.
func (o *Once) Fire() { o.once.Do(func() { close(o.done) }) }

// Done is closed by Fire.
func (o *Once) Done() <-chan struct{} { return o.done }

// Fired reports whether it has happened.
func (o *Once) Fired() bool {
	select {
	case <-o.done:
		return true
	default:
		return false
	}
}

// Wake tells its one reader that there is work.
type Wake chan struct{}

// NewWake returns a Wake with no signal waiting.
func NewWake() Wake { return make(Wake, 1) }

// Signal never blocks. Signals that the reader has yet to take count as one.
func (w Wake) Signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}
