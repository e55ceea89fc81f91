package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/sys/unix"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// machine is a network namespace. Its only neighbour is the other one of its pair.
type machine struct {
	t    *testing.T
	name string
}

const laptopIP, gpuIP = "10.77.0.2", "10.77.0.1"

var machinesMade atomic.Int32

// twoMachines returns a player's machine and a server's, joined by one cable.
func twoMachines(t *testing.T) (laptop, gpu *machine) {
	t.Helper()
	needs.Program(t, "nft")
	laptop, gpu = newMachine(t), newMachine(t)
	laptop.run("ip link add eth0 type veth peer name eth0 netns " + gpu.name)
	laptop.plugIn(laptopIP, gpuIP)
	gpu.plugIn(gpuIP, laptopIP)
	return laptop, gpu
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	ip, m := needs.Program(t, "ip"), &machine{t, fmt.Sprintf("worldtick-%d-%d", os.Getpid(), machinesMade.Add(1))}
	if output, err := exec.Command(ip, "netns", "add", m.name).CombinedOutput(); err != nil {
		needs.Missing(t, "the right to make network namespaces (root): %s", output)
	}
	t.Cleanup(func() { _ = exec.Command(ip, "netns", "delete", m.name).Run() })
	m.run("ip link set lo up")
	return m
}

// plugIn adds no IPv6 address, whose late arrival Chromium takes for a change of network.
func (m *machine) plugIn(address, gateway string) {
	m.t.Helper()
	m.run("ip link set eth0 addrgenmode none")
	m.run("ip address add " + address + "/24 dev eth0")
	m.run("ip link set eth0 up")
	m.run("ip route add default via " + gateway)
}

func (m *machine) command(args ...string) *exec.Cmd {
	return exec.Command("ip", append([]string{"netns", "exec", m.name}, args...)...)
}

func (m *machine) run(line string) {
	m.t.Helper()
	if output, err := m.command(strings.Fields(line)...).CombinedOutput(); err != nil {
		m.t.Fatalf("%s: %v: %s", line, err, output)
	}
}

// blockOutgoing drops the packets for the cable that match an nftables expression.
func (m *machine) blockOutgoing(match string) {
	m.t.Helper()
	m.run("nft table inet wall { chain out { type filter hook output priority 0; oifname eth0 " + match + " drop; }; }")
}

// inside makes a socket on the machine. The thread that entered it ends with the goroutine.
func inside[T any](m *machine, open func() (T, error)) (socket T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		var namespace *os.File
		if namespace, err = os.Open("/run/netns/" + m.name); err != nil {
			return
		}
		defer namespace.Close()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
	}()
	<-done
	return socket, err
}

func (m *machine) dial(address string) (net.Conn, error) {
	return inside(m, func() (net.Conn, error) { return net.Dial("tcp", address) })
}

func (m *machine) waitPort(address string) {
	m.t.Helper()
	eventually(m.t, address+" to open", func() bool {
		conn, err := m.dial(address)
		return err == nil && conn.Close() == nil
	})
}

const forwardedPage, servedAt = "http://localhost:9000", "127.0.0.1:8080"

// forwardHTTP does what a notebook's or a cloud's web tunnel does.
func (m *machine) forwardHTTP(to *machine) {
	proxy := &http.Server{Handler: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", servedAt },
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return to.dial(servedAt) }},
	}}
	listener, err := inside(m, func() (net.Listener, error) { return net.Listen("tcp", ":9000") })
	if err != nil {
		m.t.Fatal(err)
	}
	go func() { _ = proxy.Serve(listener) }()
	m.t.Cleanup(func() { proxy.Close() })
}

// serve starts the server with no network setting but those given.
func (m *machine) serve(args ...string) *server {
	m.t.Helper()
	line := append(append([]string{worldtick(m.t), "serve"}, quickPattern...), args...)
	s := serveCommand(m.t, m.command(line...))
	s.waitLog("the model is ready")
	return s
}

func (s *server) waitLog(part string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%q in the log", part), func() bool { return strings.Contains(s.output.String(), part) })
}

// chromium starts a browser with WebRTC as a user has it.
func (m *machine) chromium(options ...chromedp.ExecAllocatorOption) *browser {
	m.t.Helper()
	script := writeFile(m.t, "chromium", fmt.Sprintf("#!/bin/sh\nexec ip netns exec %s %q \"$@\"\n", m.name, needs.Program(m.t, "chromium")))
	if err := os.Chmod(script, 0o700); err != nil {
		m.t.Fatal(err)
	}
	return startChromiumWith(m.t, append(options, chromedp.ExecPath(script))...)
}
