package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestALogLineNeverJoinsTheBar(t *testing.T) {
	var out strings.Builder
	progress := &progressLine{out: &out}
	progress.set(1, 10)
	fmt.Fprintln(progress, "one")
	fmt.Fprintln(progress, "two")
	progress.finish()
	if bar, rest, _ := strings.Cut(out.String(), "\n"); !strings.Contains(bar, "1/10") || rest != "one\ntwo\n" {
		t.Errorf("%q", out.String())
	}
}
