package rtc

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strings"

	"github.com/pion/stun/v4"
	"github.com/pion/webrtc/v4"
)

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
		if uri, _ := stun.ParseURI(url); isTURN(uri) {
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
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("turn_secret_file: %w", err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if secret == "" || strings.ContainsAny(secret, "\r\n\x00") {
		return "", fmt.Errorf("turn_secret_file %s must hold the secret alone, as one line of UTF-8", path)
	}
	return secret, nil
}

func isTURN(uri *stun.URI) bool {
	return uri.Scheme == stun.SchemeTypeTURN || uri.Scheme == stun.SchemeTypeTURNS
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,253}$`)

func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}
