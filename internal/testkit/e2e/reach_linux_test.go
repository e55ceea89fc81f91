package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestReachOnTheSameMachine(t *testing.T) {
	t.Parallel()
	laptop, _ := twoMachines(t)
	laptop.serve()
	laptop.chromium().open("http://" + servedAt + onlyWebRTC).playsPattern()
}

func TestReachThroughSSHWithUDPDropped(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	laptop.run("nft table inet udp_wall { chain out { type filter hook output priority 0; meta l4proto udp drop; }; }")
	gpu.serve()
	laptop.sshForward(gpu)
	laptop.chromium().open(forwardedPage + onlyWebRTC).playsPattern()
}

func TestReachAnOpenPortWithUDPDropped(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto udp")
	gpu.serve("--listen", "0.0.0.0:8080", "--allow-anonymous")
	laptop.chromium().open("http://" + gpuIP + ":8080" + onlyWebRTC).playsPattern()
}

// The page comes by another way, so only the announced address can carry the video.
func TestReachThroughOneToOneNAT(t *testing.T) {
	t.Parallel()
	const public = "10.88.0.9"
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("ip daddr != " + public)
	gpu.run("nft table ip nat { chain in { type nat hook prerouting priority -100; ip daddr " + public + " udp dport 41000 dnat to " + gpuIP + ":8080; }; }")
	gpu.serve("--public-address", public, "--public-port", "41000")
	laptop.forwardHTTP(gpu)
	laptop.chromium().open(forwardedPage + onlyWebRTC).playsPattern()
}

func TestReachThroughCoturnWithOnlyItsTCPPortOpen(t *testing.T) {
	t.Parallel()
	coturn, folder := needs.Program(t, "turnserver"), t.TempDir()
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto udp")
	laptop.blockOutgoing("tcp dport != 3478")
	startProcess(t, gpu.command(coturn, "-n", "--no-cli", "--no-tls", "--no-dtls", "--listening-ip="+gpuIP, "--relay-ip="+gpuIP,
		"--realm=test", "--use-auth-secret", "--static-auth-secret=sesame", "--log-file=stdout",
		"--pidfile="+filepath.Join(folder, "pid"), "--db="+filepath.Join(folder, "db")))
	laptop.waitPort(gpuIP + ":3478")
	gpu.serve("--ice-servers", "turn:"+gpuIP+":3478?transport=tcp", "--turn-secret-file", writeFile(t, "secret", "sesame\n"))
	laptop.forwardHTTP(gpu)
	laptop.chromium().open(forwardedPage + onlyWebRTC).playsPattern()
}

func TestReachThroughAnHTTPTunnel(t *testing.T) {
	t.Parallel()
	const cause = "must pass plain TCP"
	laptop, gpu := twoMachines(t)
	s := gpu.serve()
	laptop.forwardHTTP(gpu)
	browser := laptop.chromium()
	page := browser.open(forwardedPage)
	page.playsPattern()
	page.expectTransport("websocket")
	page.click("#leave")

	page = browser.open(forwardedPage + onlyWebRTC)
	page.waitState("failed")
	page.waitText("#notice", cause)
	s.waitLog(cause)
}

// This is the deployment that the manual begins with. Video goes beside TLS on its port.
func TestReachBehindATokenAndTLS(t *testing.T) {
	t.Parallel()
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto udp")
	cert, key := selfSigned(t)
	gpu.serve("--listen", "0.0.0.0:8443", "--token-file", writeFile(t, "token", "sesame\n"), "--tls-cert", cert, "--tls-key", key)
	page := laptop.chromium(chromedp.IgnoreCertErrors).open("https://" + gpuIP + ":8443/login?token=sesame&transport=webrtc")
	page.playsPattern()
	page.expectTransport("webrtc")
}

// selfSigned writes out the certificate of Go's test server.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	pair := donor.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, data []byte) string {
		return writeFile(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	return write("CERTIFICATE", pair.Certificate[0]), write("PRIVATE KEY", key)
}
