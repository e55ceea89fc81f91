package plot

import (
	"fmt"
	"html"
	"strings"
	"unicode"
)

const (
	ink   = "#1b2430"
	faint = "#5d6b7d"
	rule  = "#e2e6ec"
	bad   = "#b3192c"
)

// colours stay apart for the commonest kinds of colour blindness.
var (
	colours = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#000000", "#d55e00"}
	dashes  = []string{"none", "7 3", "2 3", "9 3 2 3"}
)

// look tells one series from another.
type look struct{ colour, dash string }

// lookOf goes on round the colour wheel by the golden angle, so that no colour comes twice.
func lookOf(index int) look {
	l := look{dash: dashes[index/len(colours)%len(dashes)]}
	if index < len(colours) {
		l.colour = colours[index]
	} else {
		l.colour = fmt.Sprintf("hsl(%.1f,65%%,%d%%)", float64(index*1375%3600)/10, 35+index%3*10)
	}
	return l
}

func (l look) stroke() string {
	return fmt.Sprintf(`stroke="%s" stroke-width="2" stroke-dasharray="%s"`, l.colour, l.dash)
}

// canvas gathers SVG elements.
type canvas struct {
	strings.Builder
	looks map[string]look
}

func (c *canvas) text(x, y float64, attributes, text string) {
	if text != "" {
		fmt.Fprintf(c, `<text x="%.1f" y="%.1f" dy="0.35em" %s>%s</text>`+"\n", x, y, attributes, escape(text))
	}
}

func (c *canvas) path(attributes, format string, args ...any) {
	fmt.Fprintf(c, `<path fill="none" %s d="%s"/>`+"\n", attributes, fmt.Sprintf(format, args...))
}

func (c *canvas) dot(x, y float64, fill, stroke, note string) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="3.5" fill="%s" stroke="%s" stroke-width="1.5">%s</circle>`+"\n", x, y, fill, stroke, tooltip(note))
}

func (c *canvas) cross(x, y float64, colour, note string) {
	fmt.Fprintf(c, `<path d="M%.1f %.1fl10 10m0 -10l-10 10" stroke="%s" stroke-width="2.5">%s</path>`+"\n", x-5, y-5, colour, tooltip(note))
}

func tooltip(note string) string {
	if note == "" {
		return ""
	}
	return "<title>" + escape(note) + "</title>"
}

// escape also replaces the characters that XML forbids.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(char rune) rune {
		if char != '\n' && !unicode.IsGraphic(char) {
			return unicode.ReplacementChar
		}
		return char
	}, text))
}

// textWidth errs on the wide side, since the reader's font is unknown.
func textWidth(text string) (width float64) {
	for _, char := range text {
		if width += 7.2; char > unicode.MaxLatin1 {
			width += 5
		}
	}
	return width
}

func shorten(text string) string {
	const most = 28
	if chars := []rune(text); len(chars) > most {
		return string(chars[:most/2]) + "…" + string(chars[len(chars)-most/2+1:])
	}
	return text
}
