package scenario

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var quotedName = regexp.MustCompile("`([^`]+)`")

// manual holds the rows of docs/reference/scenarios.md by section, and then by each name in their first cell.
type manual map[string]map[string][]string

func readManual(t *testing.T) (manual, string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(needs.Root(), "docs", "reference", "scenarios.md"))
	if err != nil {
		t.Fatal(err)
	}
	sections, section := manual{}, ""
	for line := range strings.Lines(string(text)) {
		if title, ok := strings.CutPrefix(line, "## "); ok {
			section = strings.TrimSpace(title)
			sections[section] = map[string][]string{}
		}
		if strings.HasPrefix(line, "| `") {
			cells := strings.Split(strings.Trim(line, "|\n"), "|")
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			for _, name := range quotedName.FindAllStringSubmatch(cells[0], -1) {
				sections[section][name[1]] = cells
			}
		}
	}
	return sections, string(text)
}

func TestManualListsEveryMetricAndVerb(t *testing.T) {
	sections, _ := readManual(t)
	for section, metrics := range map[string][]Metric{"Client metrics": ClientMetrics, "Server metrics": ServerMetrics} {
		for _, metric := range metrics {
			if sections[section][metric.Name] == nil {
				t.Errorf("docs/reference/scenarios.md lacks %s under %q", metric.Name, section)
			}
		}
		for name := range sections[section] {
			if !slices.ContainsFunc(metrics, func(metric Metric) bool { return metric.Name == name }) {
				t.Errorf("docs/reference/scenarios.md lists %s under %q, and the parser does not know it", name, section)
			}
		}
	}
	for _, rule := range verbRules {
		row := sections["Script line"][string(rule.verb)]
		if row == nil || rule.verb != ChangeLink && strings.ReplaceAll(row[1], "`", "") != strings.Join(rule.keys, " ") {
			t.Errorf("docs/reference/scenarios.md should list the verb %s with the keys %v", rule.verb, rule.keys)
		}
	}
}
