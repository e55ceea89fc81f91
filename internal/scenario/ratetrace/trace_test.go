package ratetrace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

func read(t *testing.T, text string) (*Trace, error) {
	path := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

// Each has 1 Mbit/s for a second, nothing for half a second, and then 2.5 Mbit/s.
func TestSpellingsOfOneTrace(t *testing.T) {
	for _, text := range []string{
		"0s,1Mbit\n1s,0\n1.5s,2500kbit\n",
		"time,Mbps\n0,1\n1,0\n1.5,2.5",
		"\ufeffDrive to work\r\n\r\nTime (ms);Rate (Mbit/s);Cell\r\n0;1;a\r\n1000;0;b\r\n1500;2,5;c\r\n;;\r\n",
		"# measured\nkbps\ttimestamp\n1000\t1700000000\n0\t1700000001\n2500\t1700000001.5\n",
		`"t","bits_per_second"` + "\n" + `"0","1e6"` + "\n1, 0\n1.5, 2500000\n",
		"# time_s mbps\n0.0e+00 1.0e+00\n1.0e+00 0.0e+00\n1.5e+00 2.5e+00\n",
		"0 1Mbit\n1   0\n1.5 2.5Mbit\n",
	} {
		trace, err := read(t, text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := trace.Finish(500*ms, 1e6); (got - 1700*ms).Abs() > time.Microsecond {
			t.Errorf("%q: a megabit from 500ms is through at %v", text, got)
		}
	}
}

func TestMahimahiLetsAPacketThroughForEachLineAndRepeats(t *testing.T) {
	trace, err := read(t, "1\n1\n5\n10\n")
	if err != nil {
		t.Fatal(err)
	}
	for packets, want := range map[float64]time.Duration{2: ms, 3: 5 * ms, 4: 10 * ms, 6: 11 * ms, 403: 1005 * ms} {
		if got := trace.Finish(0, packets*packetBits); (got - want).Abs() > time.Microsecond {
			t.Errorf("%v packets are through at %v, want %v", packets, got, want)
		}
	}
}

func TestBadTracesAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "has no rates",
		"0,4000\n":                      "trace:1: the rate 4000 has no unit",
		"0,1Mbit\n2,1Mbit\n1,1Mbit":     "trace:3: 1s comes after 2s",
		"time,MB/s\n0,4\n":              "may mean bytes",
		"time;kbps\n0;1,500\n":          "decimal comma or a thousands separator",
		"time,up_kbps,down_kbps\n0,1,2": "give up and down a file each",
		"0,1Mbit\n#DIV/0!,2Mbit":        "trace:2: #DIV/0! is a spreadsheet's error",
		"5\n3\n":                        "trace:2: 3 ms comes after 5 ms",
		"1\n2.5\n":                      "not a whole number",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}
