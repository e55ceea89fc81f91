package stack

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

// withMachine sets up a machine in a network, and calls use with its settings, whose files last as long as the call.
func withMachine(n *network.Network, settings *scenario.Network, use func(network.Host, rtc.Config) error) error {
	host, err := n.AddServer(settings.Machine())
	if err == nil && settings.BusyPort != 0 {
		err = host.Occupy(settings.BusyPort)
	}
	if err == nil && strings.HasSuffix(settings.PublicAddress, ".example") {
		err = n.AddName(strings.ToLower(settings.PublicAddress))
	}
	if err != nil {
		return err
	}
	c := rtc.DefaultConfig()
	c.Bind, c.Port, c.PublicAddress, c.PublicPort = settings.ICEBind, settings.ICEPort, settings.PublicAddress, settings.PublicPort
	c.ICEServers, c.TURNUsername, c.TURNLifetime = settings.ICEServers, settings.TURNUsername, cmp.Or(settings.TURNLifetime, c.TURNLifetime)
	c.MinBitrate, c.MaxBitrate = cmp.Or(settings.MinBitrate, c.MinBitrate), cmp.Or(settings.MaxBitrate, c.MaxBitrate)
	c.StartBitrate, c.KeyframeInterval = *cmp.Or(settings.StartBitrate, &c.StartBitrate), *cmp.Or(settings.KeyframeInterval, &c.KeyframeInterval)
	c.PlayoutDelay, c.MaxSpectators = settings.PlayoutDelay, *cmp.Or(settings.MaxSpectators, &c.MaxSpectators)
	if settings.TURNSecret != "" {
		file, err := os.CreateTemp("", "worldtick-turn-")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		_, err = file.WriteString(settings.TURNSecret)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		c.TURNSecretFile = file.Name()
	}
	return use(host, c)
}

func (s *full) Doctor(settings *scenario.Network, tell func(inspect.Finding)) {
	examined := *cmp.Or(settings, s.settings)
	examined.Listen = cmp.Or(examined.Listen, "127.0.0.1:8080")
	s.doctors++
	lane := networkLane + s.doctors
	go func() {
		var findings []inspect.Finding
		n, err := network.New(s.loop, lane, nil)
		if err == nil {
			defer n.Close()
			err = withMachine(n, &examined, func(host network.Host, config rtc.Config) error {
				for _, finding := range rtc.Check(context.Background(), config, examined.Listen, rtc.Options{Net: host, Logger: slog.New(slog.DiscardHandler)}) {
					if config.TURNSecretFile != "" { // its name differs from run to run
						finding.Text = strings.ReplaceAll(finding.Text, config.TURNSecretFile, "FILE")
					}
					findings = append(findings, inspect.Finding(finding))
				}
				s.inspector.Examined(&examined, n, findings)
				return nil
			})
		}
		if err != nil {
			findings = []inspect.Finding{{Text: err.Error()}}
		}
		s.loop.After(0, lane, func() {
			for _, finding := range findings {
				tell(finding)
			}
		})
	}()
}

// way is how a client's packets get to the server's machine.
type way struct {
	*scenario.Network
	machine []netip.Addr
	host    netip.AddrPort
}

func (s *full) wayOf(caller *Caller) way {
	address, port := inspect.ReadHost(s.hostOf(caller))
	return way{s.settings, s.settings.Machine(), netip.AddrPortFrom(address, uint16(port))}
}

func (s *full) hostOf(caller *Caller) string { return cmp.Or(caller.Host, s.settings.OwnHost()) }

func (w way) isInside() bool { return slices.Contains(w.machine, w.host.Addr()) }

func (w way) isPublic(address netip.Addr) bool {
	return address.String() == w.PublicAddress || address == network.OutsideIP && w.PublicAddress != ""
}

// forwardedTo returns the machine's address at which packets from beyond NAT arrive.
func (w way) forwardedTo(preferred ...netip.Addr) netip.Addr {
	for _, address := range slices.Concat(preferred, w.machine) {
		if address.IsValid() && !address.IsUnspecified() {
			return address
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// tcp returns the machine's address at which a connection arrives, or zero.
func (w way) tcp(to netip.AddrPort) netip.Addr {
	bind, _ := netip.ParseAddr(w.ICEBind)
	switch {
	case w.isInside() && slices.Contains(w.machine, to.Addr()) || to == w.host && to.Addr().IsLoopback():
		return to.Addr()
	case !w.isInside() && (to == w.host || w.isPublic(to.Addr())):
		return w.forwardedTo(w.Listening().Addr(), bind)
	}
	return netip.Addr{}
}

// udp is a network.Forward.
func (w way) udp(to netip.AddrPort) netip.AddrPort {
	if w.isInside() {
		if slices.Contains(w.machine, to.Addr()) {
			return to
		}
		return netip.AddrPort{}
	}
	bind, _ := netip.ParseAddr(w.ICEBind)
	listen, port := w.Listening(), to.Port()
	if to == w.host || w.isPublic(to.Addr()) && int(port) == w.PublicPort {
		port = cmp.Or(uint16(w.ICEPort), listen.Port(), port)
	}
	if to.Addr().IsLoopback() || to.Addr() != w.host.Addr() && !w.isPublic(to.Addr()) {
		return netip.AddrPort{}
	}
	if listen.Addr().IsLoopback() {
		return netip.AddrPortFrom(w.forwardedTo(bind), port)
	}
	return netip.AddrPortFrom(w.forwardedTo(bind, listen.Addr()), port)
}
