// Package imports checks the rules on what may depend on what. The linter sees
// direct imports only, and this follows them all the way.
package imports

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const (
	simulator = `^(internal/)?sim(/|$)|/v3/vnet$`
	testCode  = `^testing$|^internal/testkit/|^pgregory.net/rapid`
)

// A rule is two patterns. Our own packages are named from the top of the module.
var rules = []struct{ from, mustNotReach, because string }{
	{`^cmd/worldtick$`, simulator + `|` + testCode, "the server holds no test machinery"},
	{`^core/`, simulator + `|` + testCode, "the core must not know that it is simulated"},
	{`^(core/|internal/(base|config|host|models|protocol|server|stream|transport))`, `^gpu(/|$)`, "cmd hands the core a device"},
	{`^core/(session|model|input|timeline|tensor|media|kvcache|device)$|^internal/(base|host|protocol$)`,
		`yaml|^github.com/pion/|^github.com/spf13/|^github.com/prometheus/|^internal/(config|server|stream|transport|tools|scenario)`,
		"the session's rules need no parser, codec or network"},
	{`^internal/stream`, `^internal/(transport|server)`, "encoding does not know what carries it"},
	{`^internal/transport/`, `^internal/(server|tools|scenario)`, "a transport does not know its routes"},
}

func TestNoPackageReachesWhatItMustNot(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = needs.Root()
	printed, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(printed), "github.com/worldtick/worldtick/", "")) {
		names := strings.Fields(line)
		imports[names[0]] = names[1:]
	}
	for _, rule := range rules {
		from, banned, checked := regexp.MustCompile(rule.from), regexp.MustCompile(rule.mustNotReach), 0
		for name := range imports {
			if !from.MatchString(name) {
				continue
			}
			checked++
			if chain := shortestChain(imports, name, banned); chain != nil {
				t.Errorf("%s, but %s", rule.because, strings.Join(chain, " -> "))
			}
		}
		if checked == 0 {
			t.Errorf("no package matches %s", rule.from)
		}
	}
}

func shortestChain(imports map[string][]string, from string, to *regexp.Regexp) []string {
	seen := map[string]bool{}
	for chains := [][]string{{from}}; len(chains) > 0; chains = chains[1:] {
		for _, next := range imports[chains[0][len(chains[0])-1]] {
			chain := append(slices.Clone(chains[0]), next)
			if to.MatchString(next) {
				return chain
			}
			if !seen[next] {
				seen[next], chains = true, append(chains, chain)
			}
		}
	}
	return nil
}
