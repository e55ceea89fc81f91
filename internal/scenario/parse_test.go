package scenario

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/worldtick/worldtick/internal/needs"
)

var sameScenario = cmp.Options{cmpopts.IgnoreUnexported(Scenario{}, Client{}), cmpopts.EquateEmpty()}

func mustParse(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return s
}

func requireRoundTrip(t testing.TB, s *Scenario) {
	t.Helper()
	if diff := cmp.Diff(s, mustParse(t, string(s.Marshal())), sameScenario); diff != "" {
		t.Fatalf("written as\n%s\nit reads back differently:\n%s", s.Marshal(), diff)
	}
}

func TestReferenceScenariosRoundTrip(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(needs.Shared(t, "scenarios"), "*.yaml"))
	if len(paths) == 0 {
		t.Fatal("no scenarios found")
	}
	for _, path := range paths {
		s, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		requireRoundTrip(t, s)
		t.Logf("\n%s", s.Marshal())
	}
}
