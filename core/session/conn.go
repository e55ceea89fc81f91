package session

import "bytes"

// maxUnread messages may wait for their session before the transport is held back.
const maxUnread = 64

// Conn is how a Transport tells its session what the player does. Its methods
// are safe for concurrent use, and do nothing once the connection is over.
type Conn struct {
	runner    *runner
	transport Transport
	unread    chan struct{}
}

func newConn(r *runner, transport Transport) *Conn {
	return &Conn{r, transport, make(chan struct{}, maxUnread)}
}

// Opened says that the data channel is open.
func (c *Conn) Opened() {
	c.markConnected()
	c.post(opened{})
}

// markConnected leaves out a connection that another has replaced, since the session will not hear it.
func (c *Conn) markConnected() {
	if r := c.runner; !r.connected.Load() {
		r.manager.mu.Lock()
		defer r.manager.mu.Unlock()
		if r.newest == c {
			r.connected.Store(true)
		}
	}
}

// Message delivers a copy of a message from the player. It waits while the
// session is far behind.
func (c *Conn) Message(data []byte) {
	c.markConnected()
	// One byte past the limit is enough for the session to refuse it.
	data = bytes.Clone(data[:min(len(data), c.runner.manager.config.MaxMessageBytes+1)])
	select {
	case c.unread <- struct{}{}:
		c.post(received{data})
	case <-c.runner.done:
	}
}

// Lost says that the connection has failed or closed.
func (c *Conn) Lost() {
	m := c.runner.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.runner.newest == c {
		c.runner.newest = nil
	}
	c.post(lost{})
}

// Session returns the session's number.
func (c *Conn) Session() int { return c.runner.id }

// ResumeToken returns the secret with which a new connection can take over the
// session. It is empty when Config.ResumeGrace is 0.
func (c *Conn) ResumeToken() string { return c.runner.token }

// PlaceToken returns the secret with which a new connection keeps this one's
// place or its spot in line. See Request.Place.
func (c *Conn) PlaceToken() string { return c.runner.placeToken }

// Reason returns why the session ended, as in its "closed" message, or nothing while it goes on.
func (c *Conn) Reason() string {
	if reason := c.runner.reason.Load(); reason != nil {
		return *reason
	}
	return ""
}

// Done is closed when the session has ended, which may be later than this connection.
func (c *Conn) Done() <-chan struct{} { return c.runner.done }

func (c *Conn) post(e event) bool { return c.runner.inbox.Post(letter{event: e, from: c}) }
