package compat

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestGoAPI(t *testing.T) {
	t.Parallel()
	apidiff := exec.Command(os.Getenv("WORLDTICK_APIDIFF"), "-m", "-incompatible", released(t, "api"), "github.com/worldtick/worldtick")
	apidiff.Dir = needs.Root()
	for change := range strings.Lines(output(t, apidiff)) {
		if !configMoved.MatchString(change) && !hiddenType.MatchString(change) {
			t.Errorf("programs written against the release would not compile: %s", change)
		}
	}
}

// The release's server.Config is an alias of an internal type, which apidiff knows by a
// path that no program could name. So the next test compares that type field by field.
var configMoved = regexp.MustCompile(`^- ./core/server.(Config|DefaultConfig|Options.Config): changed from `)

// A program cannot name an unexported type, such as the argument of an option, to compare two of them.
var hiddenType = regexp.MustCompile(`^- \./[\w/]+\.[a-z]\w*: old is comparable`)

func TestGoAPIOfServerConfig(t *testing.T) {
	t.Parallel()
	trees := map[programs]string{release(t): released(t, ""), today(t): needs.Root()}
	program, err := filepath.Abs("testdata/fields/main.go")
	check(t, err)
	stillTrue(t, 25, func(p programs, found facts) {
		list := exec.CommandContext(t.Context(), "go", "run", program)
		list.Dir = trees[p]
		found.addLines(output(t, list))
	})
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z-]+)  +[A-Z]`)
	flagLine    = regexp.MustCompile(`(?m)^ {2,6}(-\w, )?(--[a-z-]+)( \S+)?  `)
)

func TestFlags(t *testing.T) {
	t.Parallel()
	stillTrue(t, 120, func(p programs, found facts) {
		for _, name := range []string{"worldtick", "worldtick-sim"} {
			addFlags(found, name, p.run(t, name, "--help"))
			for _, command := range commandLine.FindAllStringSubmatch(p.run(t, name, "--help"), -1) {
				addFlags(found, name+" "+command[1], p.run(t, name, command[1], "--help"))
			}
		}
	})
}

func addFlags(found facts, command, help string) {
	for _, flag := range flagLine.FindAllStringSubmatch(help, -1) {
		found.add("%s has %s (takes a value: %v)", command, flag[2], flag[3] != "")
		if flag[1] != "" {
			found.add("%s has %s%s", command, flag[1], flag[2])
		}
	}
}

var settingLine = regexp.MustCompile(`(?m)^ {6}--([a-z-]+)( \S+)?  .*?(?:\(default (.*)\))?$`)

// emptyValues are by the placeholder in the help. Other settings are text.
var emptyValues = map[string]string{"": "false", " number": "0", " duration": "0s", " KEY=VALUE": "[]", " NAMES": "[]", " ORIGINS": "[]", " URLS": "[]"}

func TestSettings(t *testing.T) {
	t.Parallel()
	settings := settingLine.FindAllStringSubmatch(release(t).run(t, "worldtick", "serve", "--help"), -1)
	file := "version: 1\nworker: []\n"
	for _, setting := range settings {
		if setting[1] != "config" {
			file += strings.ReplaceAll(setting[1], "-", "_") + ": " + cmp.Or(setting[3], emptyValues[setting[2]], `""`) + "\n"
		}
	}
	config := filepath.Join(t.TempDir(), "every-key.yaml")
	check(t, os.WriteFile(config, []byte(file), 0o600))
	stillTrue(t, 35, func(p programs, found facts) {
		p.serve(t, append(quickPattern, "--config", config)...)
		for _, setting := range settings {
			// The wrong flag stops a server that has ignored the variable.
			variable := "WORLDTICK_" + strings.ToUpper(strings.ReplaceAll(setting[1], "-", "_"))
			serve := exec.CommandContext(t.Context(), filepath.Join(string(p), "worldtick"), "serve", "--log-format", "none")
			serve.Env = append(os.Environ(), variable+"=junk")
			if complaint, _ := serve.CombinedOutput(); strings.Contains(string(complaint), variable) {
				found.add("%s is read", variable)
			}
		}
	})
}

func TestPythonAPI(t *testing.T) {
	t.Parallel()
	python := needs.Python(t, "numpy", "torch")
	folders := map[programs]string{release(t): released(t, oldPython), today(t): filepath.Join(needs.Root(), "python")}
	stillTrue(t, 150, func(p programs, found facts) {
		list := exec.CommandContext(t.Context(), python, "testdata/signatures.py")
		list.Env = append(os.Environ(), "PYTHONPATH="+folders[p])
		found.addLines(output(t, list))
	})
}
