package fuzz

import (
	"fmt"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/scenario"
)

// Every address here exists only in the virtual network.
const (
	answeringSTUN = "stun:198.51.100.1:3478"
	silentTURN    = "turn:198.51.100.2:3478"
)

// network returns a machine, and settings with which a server starts on it.
func (s *swarm) network() (n scenario.Network) {
	n.Addresses = oneOf(s, nil, nil, []string{"192.168.1.5", "172.17.0.1"}, []string{"198.51.100.50"}, []string{"100.64.0.9", "198.51.100.50"})
	if s.evenly(0, 7) == 0 {
		for i := range s.evenly(11, 13) {
			n.Addresses = append(n.Addresses, fmt.Sprintf("172.18.%d.1", i))
		}
	}
	own := oneOf(s, n.Machine()[:min(len(n.Machine()), 2)]...).String()
	listen := oneOf(s, "0.0.0.0", "0.0.0.0", "0.0.0.0", "127.0.0.1", "127.0.0.1", own, own, "")
	port := oneOf(s, 8080, 8080, 8080, 80, 443, 1023, 1024)
	if listen != "" {
		n.Listen = fmt.Sprint(listen, ":", port)
	}
	if listen == "127.0.0.1" && s.seldom() {
		n.Addresses, own = []string{listen}, listen
	}
	if s.seldom() {
		n.ICEBind = oneOf(s, own, own, "127.0.0.1", "0.0.0.0")
	}
	if s.seldom() {
		n.ICEPort = oneOf(s, 4443, 65535, 500)
	} else if listen != "" && s.seldom() && s.coin() {
		n.BusyPort = port
	}
	if s.seldom() {
		n.PublicAddress, n.PublicPort = oneOf(s, "203.0.113.10", "gpu.example", "192.168.9.9"), oneOf(s, 0, 0, 7000, 65535)
	}
	if s.seldom() {
		n.ICEServers = oneOf(s, []string{answeringSTUN}, []string{answeringSTUN, silentTURN}, []string{silentTURN + "?transport=udp"})
		n.TURNSecret, n.TURNUsername, n.TURNLifetime = "sesame\n", oneOf(s, "", "", "ada"), oneOf(s, 0, time.Minute)
	}
	if s.coin() {
		n.PlayoutDelay, n.MaxSpectators = oneOf(s, 0, 100*ms, 10*time.Second), new(s.evenly(0, 2))
	}
	return n
}

// patient returns settings for the doctor. Most have one value at its limit, or just past it.
func (s *swarm) patient() scenario.Network {
	n := s.network()
	past := s.evenly(0, 1)
	oneOf(s,
		func() {}, func() {}, func() {},
		func() { n.ICEBind = oneOf(s, "eth0", "fe80::1%eth0", "10.9.9.9") },
		func() { n.Listen = "10.9.9.9:8080" },
		func() { n.ICEPort, n.BusyPort = 4443, 4443 },
		func() { n.ICEPort = oneOf(s, -past, 65535+past) },
		func() {
			n.PublicAddress, n.PublicPort = oneOf(s, "gpu.example", "gpu.example", ""), oneOf(s, -past, 65535+past)
		},
		func() {
			n.PublicAddress = oneOf(s, "0.0.0.0", "224.0.0.9", "nowhere.invalid", "gpu.example:80", "http://gpu.example")
		},
		func() { n.MinBitrate = 10_000 - past },
		func() { n.MaxBitrate = oneOf(s, 100_000-past, 1e9+past) },
		func() { n.StartBitrate = new(1 - past) },
		func() { n.KeyframeInterval = new(time.Duration(-past)) },
		func() { n.PlayoutDelay = oneOf(s, 0, 10*time.Second+2*time.Duration(past)) - time.Duration(past) },
		func() { n.MaxSpectators = new(-past) },
		func() { n.TURNLifetime = time.Minute - time.Duration(past) },
		func() {
			n.ICEServers, n.TURNSecret = []string{silentTURN}, oneOf(s, "", " \n", "two\nlines", strings.Repeat("s", 4096+past))
		},
		func() {
			n.ICEServers = []string{answeringSTUN, oneOf(s, "198.51.100.2", "turn:ada@198.51.100.2", "stun:198.51.100.2?transport=udp", "stun:"+strings.Repeat("a", 254),
				fmt.Sprint("stun:198.51.100.2:", oneOf(s, 1-past, 65535+past)))}
		},
	)()
	return n
}
