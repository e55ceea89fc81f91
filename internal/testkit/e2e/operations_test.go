package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSIGTERMLetsPlayersFinish(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--drain-timeout", "10m", "--max-sessions", "2")
	player, _ := play(t, s.url)
	s.terminate()
	player.waitMessage(t, "draining")
	if status, body := s.get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "draining") {
		t.Errorf("/readyz answered %d %s", status, body)
	}
	if got := newClient(t).offer(t, s.url+offerPath, ""); got.status != http.StatusServiceUnavailable {
		t.Errorf("a new offer was answered %d", got.status)
	}
	player.waitFrames(t, 8)
	player.send(message{"type": "disconnect"})
	if code := s.exitCode(); code != 0 {
		t.Errorf("the server exited with %d", code)
	}
}

func TestSIGTERMTellsPlayersAndFinishesItsFiles(t *testing.T) {
	t.Parallel()
	profile, recordings := filepath.Join(t.TempDir(), "profile.jsonl"), t.TempDir()
	s := servePattern(t, "--drain-timeout", "100ms", "--profile", profile, "--record", recordings, "--log-format", "json")
	player, _ := play(t, s.url)
	player.act("keydown", "w")
	s.waitMetric("worldtick_input_to_send_seconds_count", 1)
	s.terminate()
	if closed := player.waitMessage(t, "closed"); closed["reason"] != "shutdown" {
		t.Errorf("the player was told %v", closed)
	}
	if code := s.exitCode(); code != 0 {
		t.Errorf("the server exited with %d", code)
	}
	if !slices.ContainsFunc(profileRecords(t, profile), func(record message) bool {
		return record["metric"] == "input_to_window_write_s" && record["count"] == 1.0
	}) {
		t.Errorf("the profile has no summary of the key press: %v", profileRecords(t, profile))
	}
	if saved, _ := filepath.Glob(filepath.Join(recordings, "*.yaml")); len(saved) != 1 {
		t.Errorf("the recordings are %v", saved)
	} else if text, _ := os.ReadFile(saved[0]); !strings.Contains(string(text), "key: w") {
		t.Errorf("the recording has no key press:\n%s", text)
	}
	for line := range strings.Lines(s.output.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is not JSON: %s", line)
		}
	}
}

func TestBadOffersDoNotEvictThePlayer(t *testing.T) {
	t.Parallel()
	s := servePattern(t)
	player, _ := play(t, s.url)
	for body, want := range map[string]int{
		"not an offer":                   http.StatusBadRequest,
		`{"type":"offer","sdp":"v=0\n"}`: http.StatusBadRequest,
		strings.Repeat(" ", 256<<10+1):   http.StatusRequestEntityTooLarge,
	} {
		if status, text, _, err := call(http.MethodPost, s.url+offerPath, "", "application/json", body); status != want {
			t.Errorf("%.30q was answered %d %s %v, want %d", body, status, text, err, want)
		}
	}
	if got := newClient(t).offer(t, s.url+offerPath, ""); got.status != http.StatusConflict {
		t.Errorf("a sound offer was answered %d", got.status)
	}
	if got := newClient(t).offer(t, s.url+offerPath, "guess"); got.Code != "unknown_resume" {
		t.Errorf("a guessed token was answered %d %s", got.status, got.Code)
	}
	player.waitFrames(t, 8)
	if len(player.messages("closed"))+len(player.messages("error")) > 0 || s.metric(opened) != 1 {
		t.Errorf("the player was disturbed: %v %v", player.messages("closed"), player.messages("error"))
	}
}

func TestAnAbandonedOfferFreesItsPlace(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--connect-timeout", "200ms")
	if got := newClient(t).offer(t, s.url+offerPath, ""); got.status != http.StatusOK {
		t.Fatalf("the offer was answered %d", got.status)
	}
	eventually(t, "/readyz to pass", func() bool {
		status, _ := s.get("/readyz")
		return status == http.StatusOK
	})
}

func TestWHEP(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--max-spectators", "1", "--private-sessions")
	_, session := play(t, s.url)
	viewer := newViewer(t)
	watch := func(path string, want int) (string, http.Header) {
		t.Helper()
		status, body, header, err := call(http.MethodPost, s.url+path, "", "application/sdp", viewer.sdp(t))
		if status != want {
			t.Fatalf("%s was answered %d %s %v, want %d", path, status, body, err, want)
		}
		return body, header
	}
	watch("/whep", http.StatusNotFound)
	watch("/whep/1", http.StatusNotFound)
	sdp, header := watch("/whep/"+session.SessionID, http.StatusCreated)
	watch("/whep/"+session.SessionID, http.StatusConflict)
	viewer.accept(t, sdp)
	viewer.waitFrames(t, 4)
	s.waitMetric("worldtick_spectators", 1)
	for _, want := range []int{http.StatusOK, http.StatusNotFound} {
		if status, _, _, err := call(http.MethodDelete, s.url+header.Get("Location"), "", "", ""); status != want {
			t.Errorf("DELETE was answered %d %v, want %d", status, err, want)
		}
	}
	s.waitMetric("worldtick_spectators", 0)
}

func TestPprofIsOptInAndBehindTheToken(t *testing.T) {
	t.Parallel()
	if status, _ := servePattern(t).get("/debug/pprof/"); status != http.StatusNotFound {
		t.Errorf("without --pprof it answered %d", status)
	}
	command := exec.Command(worldtick(t), append([]string{"serve", "--listen", "127.0.0.1:0"}, quickPattern...)...)
	command.Env = append(os.Environ(), "WORLDTICK_PPROF=true", "WORLDTICK_TOKEN=secret")
	s := serveCommand(t, command)
	for token, want := range map[string]int{"": http.StatusUnauthorized, "secret": http.StatusOK} {
		s.token = token
		if status, _ := s.get("/debug/pprof/goroutine"); status != want {
			t.Errorf("with the token %q it answered %d", token, status)
		}
	}
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	running := servePattern(t)
	earlier := writeFile(t, "profile.jsonl", "an earlier run\n")
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--listen", "0.0.0.0:0"}, 2, "--token-file"},
		{[]string{"--listen", ":0"}, 2, "--allow-anonymous"},
		{[]string{"--model", "flyovr"}, 2, `did you mean "flyover"`},
		{[]string{"python", "model.py"}, 2, `goes after "--"`},
		{[]string{"--backend", "cuda"}, 2, "make cuda"},
		{[]string{"--resume-grace", "30"}, 2, "--resume-grace: 30 has no unit"},
		{[]string{"--web-dir", t.TempDir()}, 2, "request_session.html"},
		{[]string{"--profile", t.TempDir()}, 2, "folder"},
		{[]string{"--record", earlier + "/recordings", "--profile", earlier}, 2, "--record needs a folder"},
		{[]string{"--listen", "127.0.0.1:" + running.port, "--profile", earlier}, 1, "choose another port"},
		{[]string{"--model", "pattern", "--model-opt", "size=4096x4096"}, 1, "4096x4096"},
		{[]string{"--", "no-such-program"}, 1, "no-such-program"},
	} {
		p := startProcess(t, exec.Command(worldtick(t), append([]string{"serve", "--listen", "127.0.0.1:0"}, c.args...)...))
		if code := p.exitCode(); code != c.code || !strings.Contains(p.output.String(), c.want) {
			t.Errorf("%q exited with %d, want %d and %q:\n%s", c.args, code, c.code, c.want, p.output.String())
		}
	}
	if text, _ := os.ReadFile(earlier); string(text) != "an earlier run\n" {
		t.Errorf("a server that did not start left the profile as %q", text)
	}
}

// flashdreams' page loads its files from /static/, sends only accepted_keys and
// heartbeats, never sends step or an Authorization header, and logs what it does not know.
func TestAClientThatBehavesAsFlashdreamsPage(t *testing.T) {
	t.Parallel()
	const html = `<script src="/static/request_session.js?v=3" type="module"></script>`
	folder := filepath.Dir(writeFile(t, "request_session.html", html))
	if err := os.WriteFile(filepath.Join(folder, "request_session.js"), []byte("// theirs"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := servePattern(t, "--web-dir", folder)
	for path, want := range map[string]string{"/request_session": html, "/static/request_session.js?v=3": "// theirs"} {
		if _, body := s.get(path); body != want {
			t.Errorf("%s is %q", path, body)
		}
	}
	var config struct {
		AcceptedKeys []string `json:"accepted_keys"`
	}
	if _, body := s.get("/api/ui/config"); json.Unmarshal([]byte(body), &config) != nil || strings.Join(config.AcceptedKeys, "") != "adeijklqsw" {
		t.Fatalf("the configuration is %s", body)
	}

	c := newClient(t)
	got := c.offer(t, s.url+offerPath, "")
	if !strings.Contains(got.SDP, "a=msid:") {
		t.Error("the answer names no stream, and that page shows event.streams[0]")
	}
	c.join(t, got)
	time.Sleep(300 * time.Millisecond)
	if c.frames.Load() > 0 {
		t.Error("frames came before the first action")
	}
	c.act("keydown", config.AcceptedKeys[0])
	c.waitFrames(t, 6)
	c.act("keyup", config.AcceptedKeys[0])
	chunk := c.waitMessage(t, "chunk_done")
	for _, field := range strings.Fields("chunk_index num_frames enqueued_frames fps resolution model gen_ms queue_depth lag_ms") {
		if chunk[field] == nil {
			t.Errorf("chunk_done has no %s: %v", field, chunk)
		}
	}
	eventually(t, "a chunk_done with latency_ms", func() bool {
		return slices.ContainsFunc(c.messages("chunk_done"), func(m message) bool { return m["latency_ms"] != nil })
	})
	c.mu.Lock()
	for _, m := range c.received {
		if m["type"] != "chunk_done" {
			t.Errorf("that page would not know %v", m)
		}
	}
	c.mu.Unlock()
	c.send(message{"type": "disconnect"})
	s.waitMetric(active, 0)
}
