package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// serveSound starts the Python test picture with a tone, at servedAt.
func (m *machine) serveSound(args ...string) {
	m.t.Helper()
	model := []string{"--", needs.Python(m.t, "numpy"), workerExample("pattern.py"), "--sound", "--width", "320", "--height", "192", "--frames", "3"}
	s := serveCommand(m.t, m.command(append(append([]string{worldtick(m.t), "serve"}, args...), model...)...))
	s.waitLog("the model is ready")
}

// nginx runs the manual's configuration, with a certificate and folders of the test's own.
func (m *machine) nginx() {
	t := m.t
	t.Helper()
	site, folder := readFile(t, filepath.Join(needs.Root(), "docs/deploy/nginx.conf")), t.TempDir()
	cert, key := selfSigned(t)
	site = regexp.MustCompile(`ssl_certificate\s+\S+;`).ReplaceAllLiteralString(site, "ssl_certificate "+cert+";")
	site = regexp.MustCompile(`ssl_certificate_key\s+\S+;`).ReplaceAllLiteralString(site, "ssl_certificate_key "+key+";")
	var temporary strings.Builder
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		fmt.Fprintf(&temporary, "%s_temp_path %s;\n", kind, filepath.Join(folder, kind))
	}
	config := fmt.Sprintf("daemon off; master_process off; pid %s/pid; events {}\nhttp { access_log off;\n%s%s}", folder, &temporary, site)
	startProcess(t, m.command(needs.Program(t, "nginx"), "-e", "stderr", "-c", writeFile(t, "nginx.conf", config)))
}

// publish serves a page at forwardedPage.
func (m *machine) publish(page string) {
	listener, err := inside(m, func() (net.Listener, error) { return net.Listen("tcp", ":9000") })
	if err != nil {
		m.t.Fatal(err)
	}
	site := &http.Server{Handler: htmlPage(page)}
	go func() { _ = site.Serve(listener) }()
	m.t.Cleanup(func() { site.Close() })
}

// crossSiteFrame returns the tab's frame, which is a target of its own only if it is from another site.
func (p *tab) crossSiteFrame() *tab {
	p.t.Helper()
	var ctx context.Context
	var detach func()
	eventually(p.t, "a cross-site frame", func() bool {
		targets, _ := chromedp.Targets(p.ctx)
		for _, target := range targets {
			if target.Type == "iframe" && target.URL != "" && ctx == nil {
				ctx, detach = chromedp.NewContext(p.ctx, chromedp.WithTargetID(target.TargetID))
			}
		}
		return ctx != nil
	})
	p.t.Cleanup(detach)
	if err := chromedp.Do(ctx); err != nil {
		p.t.Fatal(err)
	}
	return &tab{t: p.t, ctx: ctx, outer: p}
}

// playsWithSound checks a player that nobody has clicked yet, and that only HTTP reaches.
func (p *tab) playsWithSound() {
	p.t.Helper()
	p.waitState("playing")
	p.expectTransport("websocket")
	p.listen()
	p.clickAt(p.within("video", 0.5, 0.5))
	p.playsPattern()
	p.keyDown("w")
	p.waitSound()
	p.waitText("#latency", "ms")
	p.screenshot("sound")
}

func TestATicketPlaysInACrossSiteFrameThroughNginx(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto udp")
	laptop.blockOutgoing("tcp dport != 443")
	gpu.serveSound("--token-file", writeFile(t, "token", longToken), "--embed-origins", forwardedPage,
		"--trusted-proxies", "127.0.0.1", "--allowed-hosts", "play.example.com")
	gpu.nginx()
	laptop.waitPort(gpuIP + ":443")
	link := signTicket(t, "--url", "https://play.example.com/play", "--time-limit", "10m")
	laptop.publish(`<body style="margin: 0"><iframe src="` + link + `" allow="autoplay; fullscreen; gamepad"
		sandbox="allow-scripts allow-same-origin allow-forms allow-pointer-lock allow-downloads" style="border: 0; width: 100%; height: 700px"></iframe>`)

	page := laptop.chromium(chromedp.IgnoreCertErrors, chromedp.Flag("host-resolver-rules", "MAP play.example.com "+gpuIP)).open(forwardedPage)
	frame := page.crossSiteFrame()
	frame.playsWithSound()
	frame.waitText("#time-left", "left")
	frame.expect(element + `.client.server.fetch("metrics").then(({status}) => status === 403)`)
}

func TestJupyterServerProxyNeedsNoSetting(t *testing.T) {
	t.Parallel()
	python, home := needs.Python(t, "jupyter_server", "jupyter_server_proxy"), t.TempDir()
	laptop, gpu := twoMachines(t)
	gpu.serveSound()
	cert, key := selfSigned(t)
	jupyter := gpu.command(python, "-m", "jupyter_server", "--allow-root", "--ip", gpuIP, "--port", "8888",
		"--certfile", cert, "--keyfile", key, "--IdentityProvider.token", "sesame")
	jupyter.Dir, jupyter.Env = home, append(os.Environ(), "HOME="+home)
	startProcess(t, jupyter)
	laptop.waitPort(gpuIP + ":8888")
	laptop.chromium(chromedp.IgnoreCertErrors).open("https://" + gpuIP + ":8888/proxy/8080/?token=sesame").playsWithSound()
}

// Outside a secure context, a browser has no decoder for a WebSocket's video.
func TestAWebSocketOnPlainHTTPTakesLosslessFrames(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	gpu.serveSound("--listen", "0.0.0.0:8080", "--allow-anonymous")
	page := laptop.chromium().open("http://" + gpuIP + ":8080" + onlyWebSocket)
	page.waitText("#toast", "not on https://")
	page.playsWithSound()
}
