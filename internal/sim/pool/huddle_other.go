//go:build !linux

package pool

// huddle leaves threads where the system puts them.
type huddle struct{}

func (*huddle) review() {}
