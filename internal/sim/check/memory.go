package check

import (
	"errors"
	"time"

	"github.com/worldtick/worldtick/internal/sim/outcome"
)

const (
	// leakBytes for each rollout is a leak. A line in a list of statistics is less.
	leakBytes = 4 << 10
	// A cache may grow for a while. It is given this many rollouts, this long and this much to level off.
	maxLeakRollouts = 500
	maxLeakTime     = 5 * time.Second
	maxLeakBytes    = 1 << 30
	// Growth below smallGrowth in all may be a library's own bookkeeping, and is given three times as long.
	smallGrowth = 4 << 20
)

// checkMemory plays ever larger rounds of rollouts, until two in a row have not grown the worker.
func (b *Bench) checkMemory(played []*record) (*outcome.Failure, error) {
	if b.Memory == nil {
		return nil, nil
	}
	return b.once(Memory, 0, func() (*outcome.Failure, error) {
		p, began := b.busy(played[0].start, inputsOf(played[0])), time.Now()
		var first, held int64
		for rounds, size, total, quiet, grown := 0, 1, 0, 0, 0; quiet < 2; rounds, size = rounds+1, 2*size {
			for range size {
				p.start.Session, p.start.Seed = p.start.Session+1, (p.start.Seed+1)%(1<<32)
				if _, err := b.play("with every input in use", p, nil); err != nil {
					return nil, err
				}
			}
			before := held
			var err error
			if held, err = b.Memory(); errors.Is(err, errors.ErrUnsupported) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			if rounds == 0 { // It has made what is made only once.
				first = held
				continue
			}
			total += size
			each := (held - before) / int64(size)
			if quiet, grown = quiet+1, grown+1; each >= leakBytes {
				quiet = 0
			} else {
				grown = 0
			}
			patience := maxLeakTime
			if held-first < smallGrowth {
				patience *= 3
			}
			spent := total >= maxLeakRollouts || time.Since(began) >= patience || held-first >= maxLeakBytes
			if spent && grown >= 3 {
				return failed(Memory, 0, "the worker's memory grows with each rollout\n"+
					"It grew by %.1f MB in %d rollouts, and still by %d kB with each.\n"+
					"Likely cause: a list, a dictionary or a cache on the model keeps what a closed rollout made.", float64(held-first)/1e6, total, each/1000), nil
			}
			if spent && grown == 0 {
				break
			}
		}
		return nil, nil
	})
}
