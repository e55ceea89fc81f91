package e2e

import (
	"path/filepath"
	"testing"

	"github.com/worldtick/worldtick/internal/needs"
)

func TestReachOnTheSameMachine(t *testing.T) {
	laptop, _ := twoMachines(t)
	laptop.serve()
	laptop.chromium().open("http://" + servedAt).playsPattern()
}

func TestReachThroughAForwardedPortWithUDPDropped(t *testing.T) {
	laptop, gpu := twoMachines(t)
	laptop.run("nft table inet udp_wall { chain out { type filter hook output priority 0; meta l4proto udp drop; }; }")
	gpu.serve()
	laptop.forwardTCP(gpu)
	laptop.chromium().open(forwardedPage).playsPattern()
}

func TestReachAnOpenPortWithUDPDropped(t *testing.T) {
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("meta l4proto udp")
	gpu.serve("--listen", "0.0.0.0:8080", "--allow-anonymous")
	laptop.chromium().open("http://" + gpuIP + ":8080").playsPattern()
}

// The page comes by another way, so only the announced address can carry the video.
func TestReachThroughOneToOneNAT(t *testing.T) {
	const public = "10.88.0.9"
	laptop, gpu := twoMachines(t)
	laptop.blockOutgoing("ip daddr != " + public)
	gpu.run("nft table ip nat { chain in { type nat hook prerouting priority -100; ip daddr " + public + " udp dport 41000 dnat to " + gpuIP + ":8080; }; }")
	gpu.serve("--public-address", public, "--public-port", "41000")
	laptop.forwardHTTP(gpu)
	laptop.chromium().open(forwardedPage).playsPattern()
}

func TestReachThroughCoturnWithOnlyItsTCPPortOpen(t *testing.T) {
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
	laptop.chromium().open(forwardedPage).playsPattern()
}

func TestReachFailsThroughAnHTTPTunnelAndSaysWhy(t *testing.T) {
	t.Parallel()
	const cause = "must pass plain TCP"
	laptop, gpu := twoMachines(t)
	s := gpu.serve()
	laptop.forwardHTTP(gpu)
	page := laptop.chromium().open(forwardedPage)
	page.waitState("failed")
	page.waitText("#notice", cause)
	s.waitLog(cause)
}
