// Package mutant holds the switches of a build that `make mutants` has
// rewritten. No other build imports it.
package mutant

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
)

const (
	// ActiveVariable holds the number of the mutant that is switched on, from 1.
	ActiveVariable = "WORLDTICK_MUTANT"
	// ReachedVariable names a file with a byte for each mutant. The byte is set
	// when that mutant would have changed a value or skipped a statement.
	ReachedVariable = "WORLDTICK_MUTANTS_REACHED"

	maxHeap = 3 << 30
)

var (
	active, _ = strconv.Atoi(os.Getenv(ActiveVariable))
	reached   = mapFile(os.Getenv(ReachedVariable))
	uses      atomic.Int64
)

// mapFile shares memory with the file, since a system call would upset a simulation's order.
func mapFile(path string) []byte {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil // a test's child may run as another user
	}
	defer file.Close()
	size, _ := file.Seek(0, 2)
	memory, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	return memory
}

// On reports whether a mutant is switched on.
func On(number int) bool {
	if reached != nil {
		reached[number] = 1
	}
	if number != active {
		return false
	}
	if uses.Add(1)%(1<<18) == 0 {
		var memory runtime.MemStats
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > maxHeap {
			panic("the mutant is using up the machine's memory")
		}
	}
	return true
}

func choose[T comparable](number int, sound, mutated T) T {
	if sound != mutated && On(number) {
		return mutated
	}
	return sound
}

// Not negates a condition.
func Not(number int, condition bool) bool { return choose(number, condition, !condition) }

// True takes an operand out of an &&.
func True(number int, operand bool) bool { return choose(number, operand, true) }

// False takes an operand out of an ||.
func False(number int, operand bool) bool { return choose(number, operand, false) }

// Less turns < into <=.
func Less[T cmp.Ordered](number int, a, b T) bool { return choose(number, a < b, a <= b) }

// AtMost turns <= into <.
func AtMost[T cmp.Ordered](number int, a, b T) bool { return choose(number, a <= b, a < b) }

// Greater turns > into >=.
func Greater[T cmp.Ordered](number int, a, b T) bool { return Less(number, b, a) }

// AtLeast turns >= into >.
func AtLeast[T cmp.Ordered](number int, a, b T) bool { return AtMost(number, b, a) }

// Min turns min into max.
func Min[T cmp.Ordered](number int, a, b T) T { return choose(number, min(a, b), max(a, b)) }

// Max turns max into min.
func Max[T cmp.Ordered](number int, a, b T) T { return choose(number, max(a, b), min(a, b)) }

type numeric interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64
}

// Add turns + into -.
func Add[T numeric](number int, a, b T) T { return choose(number, a+b, a-b) }

// Subtract turns - into +.
func Subtract[T numeric](number int, a, b T) T { return choose(number, a-b, a+b) }
