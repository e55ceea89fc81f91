package plot

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type element struct {
	name, text string
	attributes map[string]string
}

func (e element) number(name string) float64 {
	value, _ := strconv.ParseFloat(e.attributes[name], 64)
	return value
}

func drawn(t *testing.T, figure Figure) map[string][]*element {
	t.Helper()
	elements, latest := map[string][]*element{}, &element{}
	for decoder := xml.NewDecoder(strings.NewReader(string(figure.HTML()))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return elements
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			latest = &element{name: token.Name.Local, attributes: map[string]string{}}
			for _, attribute := range token.Attr {
				latest.attributes[attribute.Name.Local] = attribute.Value
			}
			elements[latest.name] = append(elements[latest.name], latest)
		case xml.CharData:
			latest.text += strings.TrimSpace(string(token))
		}
	}
}

func TestOneFreezeIsNotDrawnAsNone(t *testing.T) {
	points := []Point{{X: 0, Y: 0}, {X: 1, Y: 1}, {X: 2, Y: 900}, {X: 3, Y: math.NaN()}}
	elements := drawn(t, Figure{Charts: []Chart{{X: Axis{Stops: []string{"a", "b", "c", "d"}}, Series: []Series{{Points: points}}}}})
	none, one := elements["circle"][0], elements["circle"][1]
	if none.number("cy")-one.number("cy") < 5 || none.attributes["fill"] == one.attributes["fill"] {
		t.Errorf("0 is drawn as %v, and 1 as %v", none, one)
	}
	if texts := elements["text"]; texts[len(texts)-2].text != "1" || texts[len(texts)-1].text != "none" {
		t.Errorf("the points are labelled %v and %v", texts[len(texts)-2], texts[len(texts)-1])
	}
}

func TestManySeriesStayApartAndInside(t *testing.T) {
	var chart Chart
	for i := range 40 {
		chart.Series = append(chart.Series, Series{Name: strings.Repeat("long ", i) + fmt.Sprint(i)})
	}
	elements, colours := drawn(t, Figure{Charts: []Chart{chart}}), map[string]bool{}
	for _, swatch := range elements["circle"] {
		colours[swatch.attributes["fill"]] = true
	}
	if len(colours) != 40 {
		t.Errorf("40 series have %d colours", len(colours))
	}
	for _, text := range elements["text"] {
		if end := text.number("x") + textWidth(text.text); end > elements["svg"][0].number("width") {
			t.Errorf("%q is cut off", text.text)
		}
	}
}

func TestLabelsDoNotOverprint(t *testing.T) {
	chart := Chart{Series: []Series{{Name: "a"}, {Name: "b"}}}
	for i := range 40 {
		chart.X.Stops = append(chart.X.Stops, fmt.Sprint("stop ", i))
		for s := range chart.Series {
			chart.Series[s].Points = append(chart.Series[s].Points, Point{X: float64(i), Y: math.NaN()})
		}
	}
	labels := map[string][]*element{}
	for _, text := range drawn(t, Figure{Charts: []Chart{chart}})["text"] {
		kind, _, _ := strings.Cut(text.text, " ")
		labels[kind] = append(labels[kind], text)
	}
	for _, kind := range []string{"stop", "none"} {
		if len(labels[kind]) < 2 {
			t.Fatalf("%d labels say %q", len(labels[kind]), kind)
		}
		for i, label := range labels[kind] {
			room := textWidth(label.text)
			if label.attributes["transform"] != "" {
				room = 12 // slanted, it takes the height of its letters
			}
			for _, other := range labels[kind][:i] {
				if math.Abs(label.number("x")-other.number("x")) < room {
					t.Fatalf("%v is printed over %v", label, other)
				}
			}
		}
	}
}

func TestALimitIsDrawnAtItsValue(t *testing.T) {
	elements := drawn(t, Figure{Charts: []Chart{{Limits: []Limit{{Y: 5}}, Series: []Series{{Points: []Point{{X: 1, Y: 5}}}}}}})
	level := fmt.Sprintf("M0 %.1fh", elements["circle"][0].number("cy"))
	if !slices.ContainsFunc(elements["path"], func(path *element) bool {
		return path.attributes["stroke"] == bad && strings.HasPrefix(path.attributes["d"], level)
	}) {
		t.Errorf("no line of the limit begins %q", level)
	}
}

func TestTextStaysText(t *testing.T) {
	const markup = "<script>&\x1b\xff\""
	elements := drawn(t, Figure{
		Title: markup,
		Grid:  &Grid{markup, []string{markup}, []GridRow{{markup, []Cell{{true, markup, markup}}}}},
		Charts: []Chart{{
			Title: markup, X: Axis{Label: markup, Stops: []string{markup}}, Limits: []Limit{{Label: markup}},
			Series: []Series{{Name: markup, Points: []Point{{Note: markup}}}},
		}},
	})
	if elements["script"] != nil || !strings.HasPrefix(elements["text"][0].text, "<script>&") {
		t.Errorf("the title reads %q", elements["text"][0].text)
	}
}
