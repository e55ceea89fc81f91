package world

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// inBubble runs a function on virtual time, and reports whether it left goroutines behind.
func inBubble(run func()) (leaked bool) {
	var returned bool
	var fault any
	defer func() {
		deadlock := recover()
		if fault != nil {
			panic(fault)
		}
		if leaked = deadlock != nil; leaked && !returned {
			panic(deadlock)
		}
	}()
	// A bubble needs a test only to report to, and nothing here reports to it.
	synctest.Test(new(testing.T), func(*testing.T) {
		defer func() {
			if value := recover(); value != nil {
				fault = fmt.Sprintf("%v\n\n%s", value, debug.Stack())
			}
		}()
		run()
		returned = true
	})
	return false
}

var bubbleTag = regexp.MustCompile(`synctest bubble \d+\]`)

// currentBubble returns the words by which stack traces name the caller's bubble.
func currentBubble() string { return string(bubbleTag.Find(debug.Stack())) }

// goroutinesIn returns the stack of each goroutine in a bubble.
func goroutinesIn(bubble string) []string {
	const limit = 64 << 20
	var dump []byte
	for size := 64 << 10; size <= limit && len(dump) == cap(dump); size *= 4 {
		dump = make([]byte, size)
		dump = dump[:runtime.Stack(dump, true)]
	}
	var stacks []string
	for stack := range strings.SplitSeq(string(dump), "\n\n") {
		if header, _, _ := strings.Cut(stack, "\n"); strings.Contains(header, bubble) {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

// describeGoroutines shows the newest few.
func describeGoroutines(stacks []string) string {
	const shown = 3
	text := strings.Join(stacks[max(0, len(stacks)-shown):], "\n\n")
	if more := len(stacks) - shown; more > 0 {
		text += fmt.Sprintf("\n\nand %d more", more)
	}
	return text
}

// newGoroutines returns the stacks in now whose goroutines are not in before.
func newGoroutines(before, now []string) []string {
	id := func(stack string) string { name, _, _ := strings.Cut(stack, " ["); return name }
	return slices.DeleteFunc(now, func(stack string) bool {
		return slices.ContainsFunc(before, func(old string) bool { return id(old) == id(stack) })
	})
}
