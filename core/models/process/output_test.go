package process

import (
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/benbjohnson/clock"
)

// logged returns the lines that the log gets of what a worker prints.
func logged(printed io.Reader, clk clock.Clock) (lines []string, o *output) {
	logger := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == "output" {
			lines = append(lines, attr.Value.String())
		}
		return attr
	}}))
	o = logOutput(io.NopCloser(printed), &Options{Logger: logger, Clock: clk})
	o.close()
	return lines, o
}

func TestAProgressBarBecomesAFewCleanLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		printed, worker := io.Pipe()
		go func() {
			fmt.Fprint(worker, "from Windows\r\nsame\nsame\n")
			for i := range 801 {
				fmt.Fprintf(worker, "\r\x1b[32m%d/800\x1b[0m\x1b[K", i)
				time.Sleep(10 * time.Millisecond)
			}
			fmt.Fprint(worker, "\nouter\n")
			for i := range 50 {
				fmt.Fprintf(worker, "\n\rinner %d\x1b[A", i)
			}
			fmt.Fprint(worker, "\n\x1b]0;title\aValueError: no\n")
			worker.Close()
		}()
		got, _ := logged(printed, clock.New())
		want := []string{"from Windows", "same", "same", "0/800", "500/800", "800/800", "outer", "ValueError: no"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzOutput(f *testing.F) {
	f.Add("plain x\r\n\xff\x1b[2J\x00bar 1\rbar 2\nValueError: no\n=====")
	f.Add(strings.Repeat("éx", maxLineBytes))
	f.Fuzz(func(t *testing.T, printed string) {
		if strings.Count(printed, "\n") > maxLinesAtOnce/2 {
			t.Skip("lines would be dropped")
		}
		lines, o := logged(iotest.HalfReader(strings.NewReader(printed)), clock.NewMock())
		got := strings.Join(lines, "")
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("the log has %q", got)
		}
		if strings.ContainsAny(printed, "\r\x1b") {
			return
		}
		if lost := strings.Count(printed, "x") - strings.Count(got, "x"); lost != 0 || !strings.Contains(got, o.lastWords()) {
			t.Errorf("%d letters were lost, and the last words are %q", lost, o.lastWords())
		}
	})
}
