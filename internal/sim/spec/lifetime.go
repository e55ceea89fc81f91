package spec

import "time"

// lifetime follows a session's place and its connection, and the limits on both.
type lifetime struct {
	position int
	// waiting is what it must have been told while in line.
	waiting                           fields
	placed, everOpen, leaving, closed bool
	placedAt, activeAt, heardAt       time.Duration
	// absentSince is when a channel was last open.
	absentSince time.Duration
	// resumable is set once a client has offered one of the session's tokens.
	resumable bool
	draining  bool
	drainedAt time.Duration
}

// Resuming says that a client is offering one of the session's tokens.
func (s *Session) Resuming() { s.resumable = true }

// Drain says when the server was told to shut down.
func (s *Session) Drain(at time.Duration) {
	if s.Advance(at); !s.draining {
		s.draining, s.drainedAt, s.unsettled = true, at, true
	}
}

func (s *Session) queue(position int) {
	s.position, s.waiting = position, fields{"position": position}
	if wait := (s.Stay * time.Duration(position) / time.Duration(s.Config.MaxSessions)).Round(time.Second); wait > 0 {
		s.waiting["wait_s"] = wait.Seconds()
	} else if s.Stay >= 0 {
		s.waiting["wait_s"] = absent{}
	}
}

func (s *Session) takePlace() {
	if s.placed, s.placedAt, s.activeAt = true, s.now, s.now; s.position > 0 {
		s.promise("admitted", "the end of a wait", nil)
	}
}

func (s *Session) connect() {
	if s.open {
		s.broke(Protocol, "opened a channel while it had one")
	}
	s.everOpen, s.heardAt, s.stateStale = true, s.now, true
	s.dialogue = dialogue{open: true, openedAt: s.now, standing: map[string]fields{}, erredAt: -1}
	if s.resting {
		s.promise("generation_complete", "a player who resumes a finished world", nil)
	}
}

// keepsWorld reports whether a session that loses its player waits for them.
func (s *Session) keepsWorld() bool {
	return s.Config.ResumeGrace > 0 && s.placed && s.everOpen && !s.draining
}

func (s *Session) detach() {
	if farewell := s.takeTold("closed"); farewell != nil && s.resumable {
		s.compare(farewell, "a session that goes on", fields{"reason": "replaced"})
	} else if farewell != nil || s.placed && !s.keepsWorld() {
		s.broke(Places, "went on without its player, who has nothing to resume")
	}
	s.releaseAll()
	s.open = false
	s.settleDialogue()
	s.heardAt, s.absentSince, s.reflected = s.now, s.now, nil
}

func (s *Session) close(reason string) {
	if reason == "model_failed" && s.open {
		s.pair()
		if s.takeTold("error"); s.erredAt != s.now {
			s.broke(Protocol, "closed with model_failed, and sent no error first")
		}
	}
	if !s.mayClose(reason) {
		s.broke(Places, "closed with the reason %q after %v, which does not apply", reason, s.now.Round(time.Millisecond))
	}
	s.releaseAll()
	s.promise("closed", "the end of the session", fields{"reason": reason})
	s.closed, s.chunk = true, nil
	s.settle()
}

func (s *Session) mayClose(reason string) bool {
	if s.leaving {
		return reason == "disconnected"
	}
	switch reason {
	case "timeout":
		// An offer that has not connected may give way to another before its time.
		return !s.everOpen && s.Full || s.now >= s.heardAt+s.patience() && (!s.open || !s.keepsWorld()) || !s.open && s.resumable
	case "disconnected":
		return !s.keepsWorld()
	case "time_limit":
		return s.now >= s.limit(s.placedAt, s.Config.TimeLimit)
	case "idle":
		return s.now >= s.limit(s.activeAt, s.Config.IdleLimit)
	case "shutdown":
		return s.Stopping || s.Reloading || s.draining && (!s.placed || !s.open)
	case "completed":
		return s.resting && !s.Info.StayOpen
	}
	return reason == "model_failed"
}

// limit returns when a limit that applies to players with a place passes.
func (s *Session) limit(from, length time.Duration) time.Duration {
	if !s.placed || length == 0 {
		return never
	}
	return from + length
}

// patience is how long the session waits for a sign of its player.
func (s *Session) patience() time.Duration {
	switch {
	case s.open:
		return s.Config.SilenceTimeout
	case s.everOpen && s.placed:
		return s.Config.ResumeGrace
	}
	return s.Config.ConnectTimeout
}

func (s *Session) checkDeadlines() {
	now := s.now - s.Lateness - time.Microsecond
	switch {
	// Each attempt to resume starts the wait again, up to a limit.
	case now > s.heardAt+s.patience() && (s.open || !s.resumable), !s.open && now > s.absentSince+s.Config.ResumeGrace+2*s.Config.ConnectTimeout:
		s.broke(Places, "has not heard from its player for %v, and may wait for %v", (s.now - s.heardAt).Round(time.Millisecond), s.patience())
	case now > s.limit(s.placedAt, s.Config.TimeLimit):
		s.broke(Places, "went on past its time_limit of %v", s.Config.TimeLimit)
	case now > s.limit(s.activeAt, s.Config.IdleLimit):
		s.broke(Places, "went on past its idle_limit of %v", s.Config.IdleLimit)
	case s.draining && now > s.drainedAt && !s.placed:
		s.broke(Places, "stayed in line for a server that is shutting down")
	}
}
