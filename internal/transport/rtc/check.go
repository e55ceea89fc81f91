package rtc

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

// checkTimeout is how long a STUN or TURN server has to answer Check.
const checkTimeout = 4 * time.Second

// Finding is one result of Check. If it is not OK, the text names the cure.
type Finding struct {
	OK   bool
	Text string
}

func finding(ok bool, format string, args ...any) Finding {
	return Finding{ok, fmt.Sprintf(format, args...)}
}

// Check says whether video could reach players from a server with these
// settings and this HTTP address. It opens the ports for a moment, and contacts
// only the configured STUN and TURN servers.
func Check(ctx context.Context, config Config, listen string, options Options) []Finding {
	e, err := New(config, options)
	if err != nil {
		return []Finding{finding(false, "%v", err)}
	}
	defer e.Close()
	findings := e.checkPorts(ctx, listen)
	for _, server := range e.ICEServers() {
		findings = append(findings, e.checkServer(ctx, server))
	}
	return findings
}

func (e *Endpoint) checkPorts(ctx context.Context, listen string) []Finding {
	listener, err := e.Net.CreateListenConfig(new(net.ListenConfig)).Listen(ctx, "tcp", listen)
	if err != nil {
		return []Finding{finding(false, "cannot listen on %s; stop what uses the port, or choose another with --listen: %v", listen, err)}
	}
	defer listener.Close()
	shared, err := e.Share(listener)
	if err != nil {
		return []Finding{finding(false, "%v", err)}
	}
	defer shared.Close()
	p := e.ports
	offer := &parsedOffer{loopback: true}
	if p.http.Addr().IsLoopback() {
		offer.Host = p.http.String()
	}
	reach, err := p.reach(offer)
	if err != nil {
		return []Finding{finding(false, "%v", err)}
	}
	findings := []Finding{finding(true, "media is announced at %s", describe(reach.routes))}
	if e.config.Port == 0 && p.port != int(p.http.Port()) {
		findings = append(findings, finding(false, "UDP port %d is taken, so media would use another that no firewall rule expects; free it", p.http.Port()))
	}
	return append(findings, e.checkAddresses(reach.routes)...)
}

func (e *Endpoint) checkAddresses(routes []route) []Finding {
	p := e.ports
	port := p.http.Port()
	switch {
	case p.http.Addr().IsLoopback() && len(p.own) == 1:
		return []Finding{finding(true, "this machine has only loopback: a browser on it finds no address for WebRTC, but ssh -L from another works")}
	case p.http.Addr().IsLoopback() && !p.public.IsValid():
		return []Finding{finding(true, "from another machine, run ssh -L %d:%s HOST and open http://localhost:%d in Chrome or Edge", port, p.http, port)}
	case p.bind.IsLoopback():
		return []Finding{finding(false, "media is bound to %v, so other machines would get the page and no video; leave out --ice-bind", p.bind)}
	case len(e.config.ICEServers) == 0 && !slices.ContainsFunc(routes, func(r route) bool { return isPublic(r.Addr()) }):
		return []Finding{finding(true, "these are inside addresses: players beyond NAT must open the page by IP address, or else set public_address or a TURN server")}
	}
	return nil
}

// checkServer asks a server for an address, as a connection would.
func (e *Endpoint) checkServer(ctx context.Context, server ICEServer) Finding {
	url := server.URLs[0]
	want, cure := webrtc.ICECandidateTypeSrflx, "check its name, its port and the firewall"
	if isTURN(url) {
		want, cure = webrtc.ICECandidateTypeRelay, "check its name, its port, the firewall, the secret in turn_secret_file and both machines' clocks"
	}
	settings := webrtc.SettingEngine{LoggerFactory: pionLog{logger: e.Logger}}
	settings.SetNet(e.Net)
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(e.ports.filter())
	settings.SetSTUNGatherTimeout(checkTimeout)
	gatherer, err := webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewICEGatherer(webrtc.ICEGatherOptions{
		ICEServers: []webrtc.ICEServer{{URLs: server.URLs, Username: server.Username, Credential: server.Credential}},
	})
	if err != nil {
		return finding(false, "%s: %v", url, err)
	}
	defer gatherer.Close()
	found := make(chan *webrtc.ICECandidate, 1)
	gatherer.OnLocalCandidate(func(candidate *webrtc.ICECandidate) {
		if (candidate == nil || candidate.Typ == want) && len(found) == 0 {
			found <- candidate
		}
	})
	if err := gatherer.Gather(); err != nil {
		return finding(false, "%s: %v", url, err)
	}
	select {
	case candidate := <-found:
		if candidate != nil {
			return finding(true, "%s gave the %s address %s", url, want, candidate.Address)
		}
	case <-e.Clock.After(checkTimeout):
	case <-ctx.Done():
	}
	return finding(false, "%s gave no %s address; %s", url, want, cure)
}
