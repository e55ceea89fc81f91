package profile

import "runtime"

// AwaitDisk returns once the writing goroutine has taken all that is queued.
func (p *Profiler) AwaitDisk() {
	for {
		p.mu.Lock()
		queued := p.queued.size
		p.mu.Unlock()
		if queued == 0 {
			return
		}
		runtime.Gosched()
	}
}
