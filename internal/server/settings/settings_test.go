package settings

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// load reads a file's text, an environment and a command line.
func load(t *testing.T, file, environment, line string) (Settings, error) {
	t.Helper()
	args := strings.Fields(line)
	if file != "" {
		path := filepath.Join(t.TempDir(), "server.yaml")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append([]string{"--config", path}, args...)
	}
	set := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	flags := Register(set)
	if err := set.Parse(args); err != nil {
		t.Fatal(err)
	}
	got, err := flags.Load(strings.Fields(environment), set.Args())
	got.File = ""
	return got, err
}

func TestEachLayerOverridesTheOneBefore(t *testing.T) {
	got, err := load(t,
		"max_sessions: 2\nmax_waiting: 2\nmax_spectators: 2\nallowed_hosts: [old.example]\nmodel_opt: [fps=8]\npprof: true\nTime-Limit: 5 min\n",
		"WORLDTICK_MAX_WAITING=3 WORLDTICK_MAX_SPECTATORS=3 WORLDTICK_MAX_SESSIONS= WORLDTICK_PYTHON=python WORLDTICK_LOG_FORMAT=JSON",
		"--max-spectators 9 --max-spectators 4 --allowed-hosts a.example,b.example --allowed-hosts *.c.example --ice-servers stun:[::1]:3478 "+
			"--model-opt cache={sink:1,window:2} --pprof=false --allow-anonymous")
	want := Default()
	want.Server.Session.MaxSessions, want.Server.Session.MaxWaiting, want.Server.Media.MaxSpectators = 2, 3, 4
	want.Server.Session.TimeLimit, want.Server.AllowAnonymous, want.LogFormat = 5*time.Minute, true, "json"
	want.Server.AllowedHosts = []string{"a.example", "b.example", "*.c.example"}
	want.Server.Media.ICEServers = []string{"stun:[::1]:3478"}
	want.ModelOptions = []string{"fps=8", "cache={sink:1,window:2}"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestALaterLayerReplacesTheOtherKindToo(t *testing.T) {
	for _, c := range []struct{ file, environment, line, want string }{
		{"model: tiny", "", "-- python a.py", "worker python"},
		{"model: pattern\nmodel_opt: [fps=8]", "", "-- python a.py", "worker python"},
		{"worker: [python]", "", "--model tiny", "model tiny"},
		{"worker: [python]", "WORLDTICK_MODEL=tiny", "", "model tiny"},
		{"token_file: a", "WORLDTICK_TOKEN=b", "", "token b"},
		{"", "WORLDTICK_TOKEN=b", "--token-file c", "token_file c"},
	} {
		got, err := load(t, c.file, c.environment, c.line)
		var given []string
		for key, value := range map[string]string{
			"model": got.Model, "worker": append(got.Worker, "")[0], "token": got.Server.Token, "token_file": got.Server.TokenFile,
		} {
			if value != "" {
				given = append(given, key+" "+value)
			}
		}
		if err != nil || len(given) != 1 || given[0] != c.want {
			t.Errorf("%+v gave %q, %v", c, given, err)
		}
	}
}

func TestAnErrorNamesItsPlace(t *testing.T) {
	for _, c := range []struct{ file, environment, line, want string }{
		{"\nmax_session: 2", "", "", `server.yaml:2: unknown key "max_session"; did you mean "max_sessions"?`},
		{"\n\nmax_sessions: 0", "", "", "server.yaml:3: max_sessions is 0"},
		{"version: 2", "", "", "server.yaml:1: version: this worldtick reads version 1"},
		{"listen: 8080", "", "", `server.yaml:1: listen: "8080" is not an address; write HOST:PORT`},
		{"token: abc", "", "", `did you mean "token_file"`},
		{"allowed_hosts: [https://a.example]", "", "", "no scheme or port"},
		{"worker: [python my_model.py]", "", "", "one item for each word"},
		{"", "WORLDTICK_IDLE_LIMIT=30", "", "WORLDTICK_IDLE_LIMIT: 30 has no unit"},
		{"", "WORLDTICK_MAX_SESSION=2", "", "did you mean WORLDTICK_MAX_SESSIONS?"},
		{"", "WORLDTICK_CONFIG=missing.yaml", "", "missing.yaml"},
		{"", "WORLDTICK_TOKEN=a WORLDTICK_TOKEN_FILE=b", "", "keep one"},
		{"max_uploads: 1", "", "--max-uploads 0", "--max-uploads: max_uploads: it must be more than 0"},
		{"", "", "--input-policy fast", "--input-policy: "},
		{"", "", "--tls-cert a.pem", "set both or neither"},
		{"", "", "--token-file=", "--token-file is empty"},
		{"", "", "--model tiny -- python a.py", "for built-in models"},
		{"", "", "--model-opt fps=8 -- python a.py", "for built-in models"},
	} {
		if _, err := load(t, c.file, c.environment, c.line); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %q %q gave\n%v, want\n%s", c.file, c.environment, c.line, err, c.want)
		}
	}
}

func example(t testing.TB) string {
	text, err := os.ReadFile(filepath.Join(needs.Root(), "docs/deploy/worldtick.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheExampleLoadsAsWindowsSavesIt(t *testing.T) {
	clean, err := load(t, example(t), "", "")
	if err != nil || clean.Server.Session.ResumeGrace != 20*time.Second {
		t.Fatalf("%v %+v", err, clean)
	}
	saved, err := load(t, "\ufeff"+strings.ReplaceAll(example(t), "\n", "\r\n"), "", "")
	if diff := cmp.Diff(clean, saved); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(example(f), "WORLDTICK_ALLOWED_ORIGINS=https://a.example WORLDTICK_LISTEN=[::1]:80")
	f.Fuzz(func(t *testing.T, file, environment string) {
		if strings.Contains(environment, configVariable) {
			t.Skip("it would read a file that is not the test's")
		}
		got, err := load(t, file, environment, "")
		if err == nil && got.Server.Validate() != nil {
			t.Errorf("accepted %+v", got)
		}
	})
}
