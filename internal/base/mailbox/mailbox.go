// Package mailbox is a queue from many goroutines to one, on which posting
// never blocks. Those who post bound its length.
package mailbox

import "sync"

// Mailbox holds items in the order in which they were posted.
type Mailbox[T any] struct {
	mu     sync.Mutex
	items  []T
	next   int
	closed bool
	ready  chan struct{}
}

// New returns an open, empty mailbox.
func New[T any]() *Mailbox[T] {
	return &Mailbox[T]{ready: make(chan struct{}, 1)}
}

// Post adds an item, and reports false if the mailbox is closed.
func (m *Mailbox[T]) Post(item T) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return false
	}
	if m.next > len(m.items)/2 {
		kept := copy(m.items, m.items[m.next:])
		clear(m.items[kept:])
		m.items, m.next = m.items[:kept], 0
	}
	m.items = append(m.items, item)
	m.signal()
	return true
}

// Close refuses later items. Those already posted can still be taken.
func (m *Mailbox[T]) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.signal()
}

// Ready yields after a Post or Close. The item may have been taken already.
func (m *Mailbox[T]) Ready() <-chan struct{} { return m.ready }

// Take returns the oldest item, or false if there is none.
func (m *Mailbox[T]) Take() (T, bool) {
	item, ok, _ := m.take()
	return item, ok
}

// Wait returns the oldest item, or false once the mailbox is closed and empty.
func (m *Mailbox[T]) Wait() (T, bool) {
	for {
		if item, ok, closed := m.take(); ok || closed {
			return item, ok
		}
		<-m.ready
	}
}

func (m *Mailbox[T]) take() (item T, ok, closed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.next == len(m.items) {
		return item, false, m.closed
	}
	item, m.items[m.next] = m.items[m.next], item
	m.next++
	return item, true, m.closed
}

func (m *Mailbox[T]) signal() {
	select {
	case m.ready <- struct{}{}:
	default:
	}
}
