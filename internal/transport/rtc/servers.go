package rtc

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"github.com/pion/stun/v4"
	"github.com/pion/webrtc/v4"

	"github.com/worldtick/worldtick/internal/config/textfile"
)

const maxSecretBytes = 4096

// ICEServer is a STUN or TURN server, in the form of a browser's RTCIceServer.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username,omitempty"`
	Credential string   `json:"credential,omitempty"`
}

// ICEServers returns the configured servers for a client, with fresh credentials.
func (e *Endpoint) ICEServers() []ICEServer {
	servers := make([]ICEServer, len(e.config.ICEServers))
	for i, url := range e.config.ICEServers {
		servers[i].URLs = []string{url}
		if isTURN(url) {
			servers[i].Username, servers[i].Credential = e.turnCredentials()
		}
	}
	return servers
}

// turnCredentials follows the TURN REST scheme, coturn's use-auth-secret.
// pion's own helper would read the real clock.
func (e *Endpoint) turnCredentials() (username, password string) {
	if e.config.TURNUsername != "" {
		return e.config.TURNUsername, e.turnSecret
	}
	username = fmt.Sprintf("%d:worldtick", e.Clock.Now().Add(e.config.TURNLifetime).Unix())
	mac := hmac.New(sha1.New, []byte(e.turnSecret))
	mac.Write([]byte(username))
	return username, base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// ownServers returns those through which the server looks for addresses of its
// own. With a public address it needs none.
func (e *Endpoint) ownServers() []webrtc.ICEServer {
	if e.config.PublicAddress != "" {
		return nil
	}
	var servers []webrtc.ICEServer
	for _, s := range e.ICEServers() {
		servers = append(servers, webrtc.ICEServer{URLs: s.URLs, Username: s.Username, Credential: s.Credential})
	}
	return servers
}

func readSecret(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	content, err := textfile.Read(path, maxSecretBytes)
	if err != nil {
		return "", fmt.Errorf("turn_secret_file: %w", err)
	}
	secret := strings.TrimSpace(string(content))
	if secret == "" || strings.Contains(secret, "\n") {
		return "", fmt.Errorf("turn_secret_file %s must hold the secret alone, on one line", path)
	}
	return secret, nil
}

func isTURN(url string) bool { return strings.HasPrefix(url, "turn") }

var (
	hostName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,253}$`)
	// serverURL is what browsers take. pion's parser takes more, and never returns from turn:[::1]3478.
	serverURL = regexp.MustCompile(`^(stun|turn)s?:(\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9_.-]+)(:[0-9]+)?(\?transport=(udp|tcp))?$`)
)

func validServer(url string) bool {
	if !serverURL.MatchString(url) {
		return false
	}
	uri, err := stun.ParseURI(url)
	return err == nil && validHost(uri.Host) && uri.Port > 0 && uri.Port <= 65535
}

func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}
