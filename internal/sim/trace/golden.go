package trace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxGoldenLines keeps a golden file readable. Of a longer story it holds the
// start and the end, and a hash of what lies between.
const maxGoldenLines = 400

// goldenLines returns a story as the lines of a golden file.
func goldenLines(story []Event) []string {
	lines := []string{Header}
	for _, event := range story {
		lines = append(lines, event.String())
	}
	if len(lines) <= maxGoldenLines {
		return lines
	}
	const head, tail = maxGoldenLines * 3 / 4, maxGoldenLines / 4
	middle := lines[head : len(lines)-tail]
	summary := fmt.Sprintf("     ...  %d events, sha256 %.8x", len(middle), sha256.Sum256([]byte(strings.Join(middle, "\n"))))
	return slices.Concat(lines[:head], []string{summary}, lines[len(lines)-tail:])
}

// WriteGolden saves a story as a golden file.
func WriteGolden(path string, story []Event) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.Join(goldenLines(story), "\n")+"\n"), 0o644)
}

// CompareGolden returns an error that shows, in context, the first event at
// which a story departs from a golden file.
func CompareGolden(path string, story []Event) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no golden trace %s; --update writes it", path)
	}
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\ufeff")
	want, got := strings.Split(strings.TrimSuffix(text, "\n"), "\n"), goldenLines(story)
	if want[0] != Header {
		return fmt.Errorf("%s starts with %s, not %q; --update rewrites it", path, Quote(want[0]), Header)
	}
	if slices.Equal(want, got) {
		return nil
	}
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	const context = 4
	var diff strings.Builder
	fmt.Fprintf(&diff, "the trace departs from %s:%d (- golden, + this run); if that is meant, --update rewrites it", path, same+1)
	for _, line := range want[max(1, same-context):same] {
		diff.WriteString("\n  " + line)
	}
	for _, side := range []struct {
		sign  string
		lines []string
	}{{"-", want[same:]}, {"+", got[same:]}} {
		if len(side.lines) == 0 {
			side.lines = []string{"(the end)"}
		}
		for _, line := range side.lines[:min(context, len(side.lines))] {
			diff.WriteString("\n" + side.sign + " " + line)
		}
	}
	return errors.New(diff.String())
}
