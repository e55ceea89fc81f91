package process

import (
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	"github.com/benbjohnson/clock"
)

func FuzzOutput(f *testing.F) {
	f.Add("plain\r\n\xff\x1b[2J\x00bar 1\rbar 2\nValueError: no\n=====")
	f.Add(strings.Repeat("éx", maxLineBytes))
	f.Fuzz(func(t *testing.T, printed string) {
		if strings.Count(printed, "\n")+strings.Count(printed, "\r") > maxLinesAtOnce/2 {
			t.Skip("lines would be dropped")
		}
		var logged strings.Builder
		logger := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == "output" {
				logged.WriteString(attr.Value.String())
			}
			return attr
		}}))
		o := logOutput(io.NopCloser(iotest.HalfReader(strings.NewReader(printed))), &Options{Logger: logger, Clock: clock.NewMock()})
		o.close()
		got := logged.String()
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || !strings.Contains(got, o.lastWords()) {
			t.Errorf("the log has %q, and the last words are %q", got, o.lastWords())
		}
		if lost := strings.Count(printed, "x") - strings.Count(got, "x"); lost != 0 {
			t.Errorf("%d letters were lost", lost)
		}
	})
}
