package strictyaml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/worldtick/worldtick/core/media"
)

type Limits struct {
	Wait time.Duration `yaml:"step_wait"`
	Size media.Size    `yaml:"size"`
}

type part struct {
	Name   string `yaml:",key"`
	Weight int    `yaml:"weight"`
	Count  uint8  `yaml:"count"`
}

func (p *part) SetDefaults()    { p.Weight = 7 }
func (*part) Presets() []string { return []string{"heavy"} }
func (p *part) UsePreset(string) {
	p.Weight, p.Count = 100, 2
}

type item struct {
	ID int `yaml:"id,required"`
}

type settings struct {
	Limits `yaml:",inline"`
	Text   string            `yaml:"text"`
	Mode   string            `yaml:"mode" choices:"fast,slow"`
	On     bool              `yaml:"on"`
	Share  float64           `yaml:"share"`
	Steps  *int              `yaml:"steps"`
	Tags   []string          `yaml:"tags"`
	Pair   [2]int            `yaml:"pair"`
	Items  []item            `yaml:"items"`
	Parts  []part            `yaml:"parts"`
	Free   any               `yaml:"free"`
	Labels map[string]string `yaml:"labels"`
}

func defaults() settings { return settings{Mode: "slow", Share: 0.5, Tags: []string{"default"}} }

func decode(text string) (settings, *Source, error) {
	s := defaults()
	source, err := Decode("f.yaml", []byte(text), 8<<20, &s)
	return s, source, err
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	groups := [][]string{
		{"", "# nothing", "---\n", "share: .5", "items:\nparts:"},
		{"step_wait: 300ms", "Step-Wait: 300 ms", "STEP_WAIT: '0.3 S'", "step_wait: 300\u00a0milliseconds", "---\nstep_wait: 300ms\n---\n"},
		{"step_wait: 90s", "step_wait: 1m 30s", "step_wait: 1.5 min"},
		{"size: 832x480", "size: 832×480", "size: 832 X 480"},
		{"mode: fast", "mode: FAST"},
		{"on: true", "On: Yes"},
		{"steps: 10", "steps: 010", `steps: "10"`, "steps: 10.0", "steps: +10"},
		{"parts: {a: {weight: 100, count: 3}}", "parts: {a: {count: 3, preset: Heavy}}"},
		{"parts: {a: {count: 1}, b: {count: 1, weight: 2}}", "parts: {a: &a {count: 1, weight: 7}, b: {weight: 2, <<: *a}}"},
	}
	for _, group := range groups {
		want, _, _ := decode(group[0])
		if group[0] != "" && cmp.Equal(want, defaults()) {
			t.Errorf("%q changed nothing", group[0])
		}
		for _, text := range group {
			if got, _, err := decode(text); err != nil || !cmp.Equal(got, want) {
				t.Errorf("%q: %v %s", text, err, cmp.Diff(want, got))
			}
		}
	}
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	cases := map[string]string{
		"on: no\nstep_wait: 300":                   "f.yaml:2: step_wait: 300 has no unit; write 300ms or 300s",
		"step_wait: 1 500 ms":                      `f.yaml:1: step_wait: "1 500 ms" is not a duration`,
		"step_wiat: 1s":                            `f.yaml:1: unknown key "step_wiat"; did you mean "step_wait"?`,
		"mode: quick":                              "out of fast, slow",
		"on: no\ntext: a\nON: yes":                 `f.yaml:3: duplicate key "ON", first on line 1`,
		"parts:\n  a: {}\n  a: {}":                 `f.yaml:3: parts: duplicate key "a"`,
		"parts:\n\ta: {}":                          "f.yaml:2: this line is indented with a tab; use spaces",
		"on: no\n---\non: yes":                     "f.yaml:2: a second document",
		"on:\u00a0no\ntext: a":                     "f.yaml:1: this line has a no-break space",
		"```yaml\non: no\n```":                     "f.yaml:1: this line is a Markdown fence",
		"share: 0,5":                               "with no comma",
		"share: .nan":                              "not a number",
		"steps: 1.000":                             "not a whole number",
		"steps: 99999999999999999999":              "does not fit",
		"parts: {a: {count: 256}}":                 "parts.a.count: 256 is not between 0 and 255",
		"parts: {a: {weight: 1,5}}":                `a comma split off "5"`,
		"parts: {a: {weight:1}}":                   "needs a space after the colon",
		"share:":                                   "the value is missing",
		"text: [a]":                                "expected one value, not a list",
		"text: !secret a":                          "the tag !secret is not supported",
		"tags: a":                                  "expected a list",
		"pair: [1]":                                "expected 2 items, not 1",
		"- a":                                      "f.yaml:1: expected keys with values",
		"items:\n  - {id: 1}\n  - {}":              `f.yaml:3: items.1: the key "id" is missing`,
		"on: no\ntext: a: b":                       "f.yaml:2: mapping values are not allowed in this context; check the indentation",
		"parts:\n  a: {}\n  b: {}\n c: {}\non: no": "f.yaml:4: did not find expected key; line up",
		"on: no\nitems:\n  - {id: 1\n  - {id: 2}":  "f.yaml:3: did not find expected ',' or '}'",
		"on: no\ntext: *a\n":                       "f.yaml:2: unknown anchor",
		"on: no\ntext: \"a\nshare: 1\nsteps: 2":    "f.yaml:2: found unexpected end of stream; close the quotes",
		"on: no\ntext\nshare: 1":                   "f.yaml:2: could not find expected ':'",
		"on: no\ntext: \x01":                       "f.yaml:2: control characters",
		"free: [1, {a: 2}]":                        "f.yaml:1: free.1: expected one value or a list",
		"tags: &a [*a]":                            "nest deeper",
	}
	for text, want := range cases {
		if _, _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestHugeInputIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for level := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", level+1, level)
	}
	cases := map[string]string{
		bomb: "with its aliases expanded",
		"text: &a " + strings.Repeat("a", 1<<20) + "\ntags: [" + strings.Repeat("*a,", 100) + "]": "with its aliases expanded",
		"tags: [" + strings.Repeat("a,", 3<<20) + "]":                                             "more values than the limit",
		"tags: " + strings.Repeat("[", 100_000):                                                   "depth",
		strings.Repeat("#", 8<<20+1):                                                              "limit of 8 MiB",
	}
	for text, want := range cases {
		if _, _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %v", text, err)
		}
	}
}

func TestSourceFindsTheNearestLine(t *testing.T) {
	_, source, _ := decode("on: yes\nparts:\n  a:\n    Count: 1\n")
	for path, want := range map[string]int{"parts.a.count": 4, "parts.a.weight": 3, "text": 1} {
		if located, ok := errors.AsType[*Error](source.Errorf(path, "wrong")); !ok || located.Line != want {
			t.Errorf("%s is at %v, want line %d", path, located, want)
		}
	}
}

func TestAnUntypedFieldKeepsTextAndLists(t *testing.T) {
	got, source, err := decode("free:\n- 010\n- [a, 2.50]")
	if diff := cmp.Diff([]any{"010", []any{"a", "2.50"}}, got.Free); err != nil || diff != "" || source.Line("free.1.0") != 3 {
		t.Errorf("%v %s", err, diff)
	}
}

func TestSetChangesOneValueAndNoCopy(t *testing.T) {
	const file = "steps: 1\nparts: {a: {}, b: {}}\nitems: [{id: 1}]\nlabels: {x: y}"
	original, _, _ := decode(file)
	changed := original
	err := SetAll(&changed, []string{
		"text=a: #b=c", "steps=2", "Step-Wait=5 ms", "tags=a,b", "parts.*.count=4", "parts.b.preset=heavy", "items.0.id=9", "labels.k=v",
	})
	want, _, _ := decode(`{text: "a: #b=c", steps: 2, step_wait: 5ms, tags: [a, b], items: [{id: 9}], labels: {x: y, k: v},
  parts: {a: {count: 4}, b: {preset: heavy}}}`)
	if diff := cmp.Diff(want, changed); err != nil || diff != "" {
		t.Errorf("%v %s", err, diff)
	}
	if untouched, _, _ := decode(file); !cmp.Equal(original, untouched) {
		t.Errorf("the copy changed: %s", cmp.Diff(untouched, original))
	}
	for setting, want := range map[string]string{
		"txt=a": `did you mean "text"`, "parts.c.count=1": "parts: unknown item", "size.width=1": "one value", "on": "KEY=VALUE", "step_wait=3": "no unit",
	} {
		if err := SetAll(&changed, []string{setting}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", setting, err)
		}
	}
}

func TestALongLineIsNotFolded(t *testing.T) {
	text := strings.Repeat("many words ", 40) + "end"
	if got := EncodeLine(settings{Text: text}); got != "{text: "+text+"}" {
		t.Errorf("got %s", got)
	}
}

func TestKeys(t *testing.T) {
	type nested struct {
		Limits `yaml:",inline"`
		Part   *part `yaml:"part"`
	}
	if got := Keys(&nested{}); !slices.Equal(got, []string{"step_wait", "size", "part.weight", "part.count", "part.preset"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("step_wait: 3 ms\nsize: 2x2\ntext: \"null\"\ntags: []\nsteps: 0\nparts: {a: &a {preset: heavy}, b: *a}\nitems: [{id: 0}]\nfree: [1, [a]]")
	f.Add("labels: {'<<': 'a, b', '': '- x'}\ntext: |\n  two\n  lines\npair: [1, -2]\nshare: 1e-9\ntags: ['a b', ~a, '']")
	f.Fuzz(func(t *testing.T, text string) {
		first, _, err := decode(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f.yaml") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		written := Encode(first, defaults())
		if second, _, err := decode(string(written)); err != nil || !cmp.Equal(first, second, cmpopts.EquateEmpty()) {
			t.Fatalf("written as\n%s\nit reads back differently: %v %s", written, err, cmp.Diff(first, second))
		}
	})
}

func FuzzSet(f *testing.F) {
	f.Add("parts.*.count", "3")
	f.Add("items", "{id: 1}, {id: 2}")
	f.Fuzz(func(t *testing.T, path, value string) {
		const file = "steps: 1\nparts: {a: {}}\nlabels: {x: y}"
		original, _, _ := decode(file)
		changed := original
		_ = Set(&changed, path, value)
		if untouched, _, _ := decode(file); !cmp.Equal(original, untouched) {
			t.Fatal("Set changed a copy of its target")
		}
	})
}
