package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/chromedp/chromedp"

	public "github.com/worldtick/worldtick/core/server"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const (
	longToken = "0123456789abcdef0123456789abcdef"
	// Servers in tests are at 127.0.0.1, which is another site than localhost.
	anyLocalSite = "http://localhost:*"
	element      = `document.querySelector("worldtick-player")`
)

func embedExample(name string) string {
	return filepath.Join(needs.Root(), "docs/examples/embed", name)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func htmlPage(page string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
}

// exampleSite serves an example from another site than the server's, and returns its address.
func (s *server) exampleSite(example string, replacements ...string) string {
	page := strings.NewReplacer(append(replacements, "http://127.0.0.1:8080", s.url)...).Replace(readFile(s.t, embedExample(example)))
	site := httptest.NewServer(htmlPage(page))
	s.t.Cleanup(site.Close)
	return strings.Replace(site.URL, "127.0.0.1", "localhost", 1)
}

func signTicket(t *testing.T, args ...string) string {
	t.Helper()
	ticket, err := exec.Command(worldtick(t), append([]string{"ticket", "--token-file", writeFile(t, "token", longToken)}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(ticket))
}

// clickElement gives an embedded player the focus.
func (p *tab) clickElement() {
	p.t.Helper()
	p.clickAt(p.within("worldtick-player", 0.5, 0.3))
}

func TestTheElementPlaysInAnotherSitesPage(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--embed-origins", anyLocalSite)
	page := startChromium(t).open(s.exampleSite("element.html"))
	page.waitState("playing")

	// Keys are the outer page's until the player has the focus.
	page.keyDown("w")
	page.expect(clientState + ".held.length === 0")
	page.keyUp("w")
	page.clickElement()
	page.playsPattern()

	page.run(`document.body.prepend(` + element + `)`)
	page.waitFrames(3)
	s.waitMetric(opened, 1)
	page.run(element + `.setAttribute("transport", "websocket")`)
	page.waitFor(element + `.client.state.transport === "websocket"`)
	page.waitState("playing")
	page.clickElement()
	page.playsPattern()
	page.run(element + `.remove()`)
	s.waitMetric(active, 0)
}

func TestTheClientPlaysWithNoInterface(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--embed-origins", anyLocalSite)
	page := startChromium(t).open(s.exampleSite("client.html"))
	page.waitText("output", "playing")
	button := page.within("button", 0.5, 0.5)
	page.mouse("mousePressed", "left", button)
	page.waitColour(red)
	page.mouse("mouseReleased", "left", button)
	page.waitColour(blue)
}

func TestTicketsInThePage(t *testing.T) {
	t.Parallel()
	s := servePattern(t, "--token-file", writeFile(t, "token", longToken), "--embed-origins", anyLocalSite)
	browser := startChromium(t)
	player := browser.open(signTicket(t, "--url", s.url, "--time-limit", "90s"))
	player.waitText("#time-left", "1:2")
	player.expect(`share.hidden`) // The link would only show a friend the login form.
	player.do(chromedp.Reload())
	player.playsPattern()

	// A ticket to watch makes a spectator, with no watch attribute.
	friend := browser.open(s.exampleSite("element.html", "<worldtick-player>", `<worldtick-player ticket="`+signTicket(t, "--watch")+`">`))
	friend.waitState("watching")
	friend.run(element + `.setAttribute("ticket", "` + signTicket(t) + `x")`)
	friend.waitState("login")
	friend.expect(clientState + `.detail.includes("ticket")`)

	player.click("#leave")
	player.waitState("ended")
	late := browser.open(signTicket(t, "--url", s.url, "--time-limit", "2s"))
	late.waitText("#notice", "time on this server is up")
	late.click("#submit")
	late.waitText("#notice", "This link does not let you in")
}

func TestAnAdapterCallsItsModelFromAnotherSite(t *testing.T) {
	t.Parallel()
	w := newWitness()
	w.info.Assets = fstest.MapFS{"adapter.js": {Data: []byte(`export default {
		async onControlMessage({chunk_index}, {fetch}) { if (chunk_index === 0) document.title = await (await fetch("api/session/who")).text(); },
	}`)}}
	w.info.Routes = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get("Worldtick-Session"))
	})
	url := w.embed(t, func(config *public.Config) { config.Token, config.EmbedOrigins = longToken, []string{anyLocalSite} })
	// The script's own server is the default, so this one comes from another.
	page := servePattern(t, "--embed-origins", anyLocalSite).exampleSite("element.html",
		"<worldtick-player>", fmt.Sprintf("<worldtick-player server=%q ticket=%q>", url, signTicket(t)))
	startChromium(t).open(page).waitFor(`document.title === "1"`)
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// startSite runs a web app, and waits until it answers at url.
func startSite(t *testing.T, url string, command *exec.Cmd) {
	t.Helper()
	site := startProcess(t, command)
	eventually(t, url+" to answer", func() bool {
		if site.hasExited() {
			t.Fatalf("%s exited", command)
		}
		_, _, _, err := call(http.MethodGet, url, "", "", "")
		return err == nil
	})
}

func TestTheGradioExample(t *testing.T) {
	t.Parallel()
	app, port := exec.Command(needs.Python(t, "gradio"), embedExample("gradio_app.py")), freePort(t)
	s := servePattern(t, "--token-file", writeFile(t, "token", longToken), "--embed-origins", anyLocalSite)
	app.Env = append(os.Environ(), "PYTHONPATH="+filepath.Join(needs.Root(), "python"), "WORLDTICK_URL="+s.url, "WORLDTICK_TOKEN="+longToken,
		"GRADIO_SERVER_PORT="+port, "GRADIO_ANALYTICS_ENABLED=False", "GRADIO_TEMP_DIR="+t.TempDir())
	url := fmt.Sprintf("http://localhost:%s/", port)
	startSite(t, url, app)
	page := startChromium(t).open(url)
	page.click("#play")
	page.waitState("playing")
	page.clickElement()
	page.playsPattern()
	page.expect(clientState + ".secondsLeft > 0")
}
