package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/internal/tools/report"
)

const wantTables = `Session 1: zoë, pattern, 832x480, 16 fps, 4.0 s
  milliseconds            count     min     p50     p90     p99     max    mean
  input_to_ui_step            3   100.0   200.0   520.0   592.0   600.0   300.0
  input_to_window_write       3   400.0   500.0   820.0   892.0   900.0   600.0
  input_to_display            1  1000.0  1000.0  1000.0  1000.0  1000.0  1000.0
    window_wait               1   600.0   600.0   600.0   600.0   600.0   600.0
    step                      1   300.0   300.0   300.0   300.0   300.0   300.0
    playout_queue             1    50.0    50.0    50.0    50.0    50.0    50.0
    encode_network            1    40.0    40.0    40.0    40.0    40.0    40.0
    decode_display            1    10.0    10.0    10.0    10.0    10.0    10.0
  Chunks that began with no viewer connected: 2.

Session 2: 1.0 s
  milliseconds       count     min     p50     p90     p99     max    mean
  input_to_ui_step       1   300.0   300.0   300.0   300.0   300.0   300.0
  The session has no summary: it is still running, or the profile was cut off.

All sessions' records: 5.0 s
  milliseconds            count     min     p50     p90     p99     max    mean
  input_to_ui_step            4   100.0   250.0   510.0   591.0   600.0   300.0
`

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/two-sessions.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func show(t *testing.T, text string) (tables, page string, warnings []string) {
	t.Helper()
	profile, err := report.Read("p.jsonl", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var printed, html strings.Builder
	if whole := report.Of(profile); whole.WriteTables(&printed) != nil || whole.WriteHTML(&html) != nil {
		t.Fatal("cannot write the report")
	}
	return printed.String(), html.String(), profile.Warnings
}

func TestTablesAreTheSameHoweverTheFileWasSaved(t *testing.T) {
	clean := sample(t)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": crlf, "UTF-16": utf16(crlf),
		"blank lines": strings.ReplaceAll(clean, "\n", " \n\n"), "no last newline": strings.TrimSpace(clean),
	} {
		if tables, _, warnings := show(t, text); !strings.HasPrefix(tables, wantTables) || warnings != nil {
			t.Errorf("%s: warnings %q, and %s", name, warnings, cmp.Diff(wantTables, tables))
		}
	}
}

func TestAFileCutAtAnyByteKeepsItsWholeRecords(t *testing.T) {
	lines := strings.SplitAfter(sample(t), "\n")
	whole := lines[0] + lines[1]
	want, _, _ := show(t, whole)
	for _, encode := range []func(string) string{strings.Clone, utf16} {
		for _, next := range []string{lines[0], lines[7]} {
			text := encode(whole + strings.TrimSuffix(next, "\n"))
			for cut := len(encode(whole + "{")); cut < len(text); cut++ {
				if got, _, warnings := show(t, text[:cut]); got != want || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "p.jsonl:3:") {
					t.Fatalf("cut at %d: warnings %q, and\n%s", cut, warnings, got)
				}
			}
		}
	}
}

func TestDamageIsRefusedWithItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{`"duration_s": 0.2,`, `"duration_s": "0.2",`, `p.jsonl:4: "duration_s" cannot be a JSON string`},
		{`"duration_s": 0.2,`, `"duration_s": -0.2,`, `p.jsonl:4: "duration_s" is -0.2`},
		{`"duration_s": 0.2,`, `"duration_s": null,`, `p.jsonl:4: this "input_to_ui_step" record needs`},
		{`"step_s": 0.3`, `"step_s": null`, `p.jsonl:8: stage "step_s"`},
		{`"median_s": 0.2,`, ``, `p.jsonl:9: a summary needs`},
		{`"schema_version": 1`, `"schema_version": 2`, `p.jsonl:1: schema_version is 2`},
		{`"phase"`, `"kind"`, `p.jsonl:1: not a profile's record`},
		{`11000000000}`, `110`, `p.jsonl:2: the record is incomplete`},
		{"\n", "\nversion: 1\n", `p.jsonl:2: not a profile's record`},
		{"\n", "\n" + strings.Repeat("x", 2<<20), `p.jsonl:2: the line is over 1 MiB`},
		{sample(t), "[\n" + sample(t) + "]", "p.jsonl:1: this is a JSON array"},
		{sample(t), "", "holds no whole record"},
	} {
		_, err := report.Read("p.jsonl", strings.NewReader(strings.Replace(sample(t), c[0], c[1], 1)))
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

// Each case's records were written by flashdreams, and the table must agree with its summaries.
func TestReadsFlashdreamsProfiles(t *testing.T) {
	file, err := os.ReadFile(needs.Reference("vectors/profile.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(file) {
		var c struct{ Want []map[string]any }
		if err := json.Unmarshal(line, &c); err != nil || len(c.Want) == 0 {
			continue
		}
		var text strings.Builder
		for _, record := range c.Want {
			_ = json.NewEncoder(&text).Encode(record)
		}
		tables, _, _ := show(t, text.String())
		for _, r := range c.Want {
			if count, _ := r["count"].(float64); count > 0 {
				row := fmt.Sprintf(`%s +%v +\S+ +~?%.1f +~?%.1f +\S+ +%.1f `, strings.TrimSuffix(r["metric"].(string), "_s"),
					count, r["median_s"].(float64)*1000, r["p90_s"].(float64)*1000, r["max_s"].(float64)*1000)
				if !regexp.MustCompile(row).MatchString(tables) {
					t.Errorf("no row %s in\n%s", row, tables)
				}
			}
		}
	}
}

func TestThePageStandsAloneAndTextStaysText(t *testing.T) {
	tables, page, _ := show(t, strings.Replace(sample(t), "zoë", `<script src=x>\u001b[2J`, 1))
	if strings.Contains(tables, "\x1b") || !strings.Contains(page, "&lt;script") {
		t.Errorf("the label was not kept as text:\n%s", tables)
	}
	if found := regexp.MustCompile(`<script|<link|<img|url\(|(href|src)="|NaN|ZgotmplZ`).FindString(page); found != "" {
		t.Errorf("the page holds %q", found)
	}
	// The one displayed input took 1000 ms of 1000, at 3.5 s of 4; 60% of it was the window.
	for _, want := range []string{`d="M250.2 0.0h0"`, "width: 60%"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestALabelStaysOnItsLineAndKeepsItsEmoji(t *testing.T) {
	for label, want := range map[string]string{`a\tb\nc`: "a b c, pattern", `\u001b[31mred\u001b]0;title\u0007`: "red, pattern", "👨\u200d🎨": "👨\u200d🎨, pattern", "": "pattern"} {
		if tables, _, _ := show(t, strings.Replace(sample(t), "zoë", label, 1)); !strings.HasPrefix(tables, "Session 1: "+want) {
			t.Errorf("%q gave\n%s", label, tables)
		}
	}
}

func TestALongSessionKeepsItsSpikeOnASmallPage(t *testing.T) {
	var text strings.Builder
	for i := range 20_000 {
		seconds := 0.1 + float64(i%7)/1000
		if i == 12_345 {
			seconds = 5
		}
		fmt.Fprintf(&text, `{"schema_version":1,"phase":"model_step","time_ns":%d,"duration_s":%v}`+"\n", i*1e6, seconds)
	}
	if _, page, _ := show(t, text.String()); len(page) > 50_000 || !strings.Contains(page, " 0.0h0") {
		t.Errorf("the page has %d bytes, or no dot at the top", len(page))
	}
}

func TestTwoProfilesAreComparedOnOneScale(t *testing.T) {
	lines := strings.SplitAfter(sample(t), "\n")
	slow := lines[0] + lines[7]
	quick := strings.NewReplacer(`"duration_s": 1.0`, `"duration_s": 0.5`, `"window_wait_s": 0.6`, `"window_wait_s": 0.1`).Replace(slow)
	var profiles []*report.Profile
	for i, text := range []string{slow, quick} {
		profile, err := report.Read(fmt.Sprint("run", i), strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		profiles = append(profiles, profile)
	}
	compared, err := report.Compare(profiles)
	var tables, page strings.Builder
	if err != nil || compared.WriteTables(&tables) != nil || compared.WriteHTML(&page) != nil {
		t.Fatal(err)
	}
	const want = `input_to_display\n +A +1 +1000.0 .*\n +B +1 +500.0 .*\n +B - A +-500.0 .*\n +input_to_display: window_wait\n`
	if !regexp.MustCompile(want).MatchString(tables.String()) || !strings.Contains(tables.String(), "B is run1") {
		t.Error(tables.String())
	}
	// The quick run's window is a tenth of the slow run's whole, and its dot is half way up.
	for _, want := range []string{"width: 60%", "width: 10%", " 0.0h0", " 85.0h0"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Add(utf16(sample(f))[:901])
	f.Add(`{"schema_version":1,"phase":"profile_summary","time_ns":0,"metric":"a","count":1,"median_s":1,"p90_s":1,"max_s":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		profile, err := report.Read("p.jsonl", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "p.jsonl") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		var tables strings.Builder
		if whole := report.Of(profile); whole.WriteTables(&tables) != nil || whole.WriteHTML(io.Discard) != nil || strings.Contains(tables.String(), "\x1b") {
			t.Fatal("a profile that was read cannot be shown safely")
		}
	})
}
