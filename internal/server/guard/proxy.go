package guard

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the addresses whose X-Forwarded-For header is believed.
type Proxies []netip.Prefix

// ParseProxy reads an IP address or a range of them.
func ParseProxy(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%.64q is not an address or a range; write it like 127.0.0.1 or 10.0.0.0/8", text)
	}
	return prefix, nil
}

// Client returns who made a request: an IPv4 address, or an IPv6 network, since
// one household has a whole /64. It reads X-Forwarded-For from the right and stops
// at the first hop that is not trusted, because a client can write the rest.
func (p Proxies) Client(r *http.Request) string {
	client := parseHop(r.RemoteAddr)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier := parseHop(hop)
		if !earlier.IsValid() || !slices.ContainsFunc(p, func(proxy netip.Prefix) bool { return proxy.Contains(client) }) {
			break
		}
		client = earlier
	}
	if client.Is6() {
		return netip.PrefixFrom(client, 64).Masked().String()
	}
	return client.String()
}

// parseHop reads an address with or without a port. It is not valid if the text is neither.
func parseHop(text string) netip.Addr {
	text = strings.TrimSpace(text)
	ip, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		ip = withPort.Addr()
	}
	return ip.Unmap().WithZone("")
}

// isFromJupyter reports whether jupyter-server-proxy on this machine passed a
// request on. Jupyter has then checked its Host and its login.
//
// A rebinding page can forge the header. It cannot stop its browser from asking
// for keep-alive, which the proxy drops, and it has to name our port.
func isFromJupyter(r *http.Request) bool {
	connection := strings.ToLower(r.Header.Get("Connection"))
	return r.Header.Get("X-Forwarded-Context") != "" && parseHop(r.RemoteAddr).IsLoopback() &&
		(connection == "" || connection == "close") && !namesOwnPort(r)
}

func namesOwnPort(r *http.Request) bool {
	own, err := netip.ParseAddrPort(fmt.Sprint(r.Context().Value(http.LocalAddrContextKey)))
	return err != nil || strings.HasSuffix(r.Host, fmt.Sprintf(":%d", own.Port()))
}
