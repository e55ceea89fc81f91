package audit

import "github.com/worldtick/worldtick/internal/models/pattern"

// Stamp returns what the pattern drew in the frame that a session played at an RTP time. It is false for any other model.
func (a *Auditor) Stamp(sessionID int, rtp uint32) (pattern.Stamp, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if b := a.books[sessionID]; b != nil {
		if frame := b.frames.at(rtp); frame != nil {
			if drawn, ok := frame.Drawing.(*stamped); ok {
				return drawn.stamp, true
			}
		}
	}
	return pattern.Stamp{}, false
}
