package inspect

import (
	"slices"
	"strings"
)

// description is SDP, read by lines so as to share nothing with the server's parser.
type description struct {
	part
	sections []*part
}

// part is the lines before the first media section, or one section.
type part struct {
	kind, port string
	formats    []string
	lines      []string
}

func readSDP(text string) *description {
	d := new(description)
	current := &d.part
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = strings.TrimRight(line, "\r\n")
		if fields := strings.Fields(line); strings.HasPrefix(line, "m=") && len(fields) >= 3 {
			current = &part{kind: fields[0][2:], port: fields[1], formats: fields[3:]}
			d.sections = append(d.sections, current)
		}
		current.lines = append(current.lines, line)
	}
	return d
}

// all returns the rest of each line that has a prefix.
func (p *part) all(prefix string) (values []string) {
	for _, line := range p.lines {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			values = append(values, value)
		}
	}
	return values
}

func (p *part) first(prefix string) string { return append(p.all(prefix), "")[0] }
func (p *part) has(attribute string) bool  { return slices.Contains(p.lines, "a="+attribute) }
func (p *part) receives() bool             { return !p.has("sendonly") && !p.has("inactive") }

func (p *part) is(format, codec string) bool {
	return strings.EqualFold(p.first("a=rtpmap:"+format+" "), codec)
}

func (p *part) parameters(format string) string { return p.first("a=fmtp:" + format + " ") }

// extension returns the id of the header extension whose name ends so, or "".
func (p *part) extension(name string) string {
	for _, value := range p.all("a=extmap:") {
		if id, uri, _ := strings.Cut(value, " "); strings.HasSuffix(uri, name) {
			return id
		}
	}
	return ""
}

// everywhere is all, over the whole description.
func (d *description) everywhere(prefix string) []string {
	values := d.all(prefix)
	for _, section := range d.sections {
		values = append(values, section.all(prefix)...)
	}
	return values
}

// find returns the index of the first section of a kind that is in use, or -1.
func (d *description) find(kind string) int {
	return slices.IndexFunc(d.sections, func(p *part) bool { return p.kind == kind && (p.port != "0" || p.has("bundle-only")) })
}

// h264 returns the format that an answer should choose: the first in Constrained Baseline, or else in Baseline, or else in any profile.
func (p *part) h264() string {
	for _, profile := range []string{"profile-level-id=42e0", "profile-level-id=42", ""} {
		for _, format := range p.formats {
			parameters := strings.ToLower(p.parameters(format))
			if isPayload(format) && p.is(format, "H264/90000") && strings.Contains(parameters, "packetization-mode=1") && strings.Contains(parameters, profile) {
				return format
			}
		}
	}
	return ""
}

func isPayload(format string) bool { return number(format) > 0 && number(format) < 128 }
