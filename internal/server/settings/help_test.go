package settings

import (
	goflag "flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var update = goflag.Bool("update", false, "rewrite the tables of settings in docs/reference/settings.md")

func TestEverySettingHasItsHelp(t *testing.T) {
	var explained []string
	for _, setting := range all() {
		explained = append(explained, setting.key)
	}
	slices.Sort(explained)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(defaults())), explained); diff != "" {
		t.Errorf("help.go must list each key once (-structs +help.go):\n%s", diff)
	}
}

func tables() string {
	var text strings.Builder
	group := ""
	for _, setting := range all() {
		if setting.group != group {
			group = setting.group
			fmt.Fprintf(&text, "\n## %s\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n", group)
		}
		meaning := strings.NewReplacer("`", "", "*", `\*`).Replace(setting.help)
		fmt.Fprintf(&text, "| `%s` | %s | %s |\n", setting.key, setting.defaultText(), strings.ToUpper(meaning[:1])+meaning[1:])
	}
	return text.String()
}

func TestTheManualListsEverySetting(t *testing.T) {
	const marker = "<!-- The rest is written by: go test ./internal/server/settings -update -->\n"
	path := filepath.Join(needs.Root(), "docs/reference/settings.md")
	manual, err := os.ReadFile(path)
	prose, written, found := strings.Cut(string(manual), marker)
	if err != nil || !found {
		t.Fatalf("%s lacks the line %q: %v", path, marker, err)
	}
	if *update {
		if err := os.WriteFile(path, []byte(prose+marker+tables()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(written, tables()); diff != "" {
		t.Errorf("run go test ./internal/server/settings -update (-manual +code):\n%s", diff)
	}
}
