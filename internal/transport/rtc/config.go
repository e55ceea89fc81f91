package rtc

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/worldtick/worldtick/internal/stream"
)

// Config holds the network settings. Start from DefaultConfig.
type Config struct {
	// Bind puts media on one IP address of this machine; empty for all of them.
	Bind string `yaml:"ice_bind"`
	// Port is the UDP port for media; 0 for the number of the HTTP port.
	Port int `yaml:"ice_port"`
	// PublicAddress and PublicPort are where players reach the server through
	// 1:1 NAT. The address may be a name; port 0 means the same as inside.
	PublicAddress string `yaml:"public_address"`
	PublicPort    int    `yaml:"public_port"`

	// ICEServers are URLs such as stun:HOST:3478 and turn:HOST:3478?transport=tcp.
	ICEServers []string `yaml:"ice_servers"`
	// TURNSecretFile holds the secret shared with the TURN servers, from which
	// credentials that last TURNLifetime are made. With TURNUsername set, it
	// holds that user's fixed password instead.
	TURNSecretFile string        `yaml:"turn_secret_file"`
	TURNUsername   string        `yaml:"turn_username"`
	TURNLifetime   time.Duration `yaml:"turn_lifetime"`

	// The video's bitrate, in bits a second, follows the network within these.
	MinBitrate   int `yaml:"min_bitrate"`
	StartBitrate int `yaml:"start_bitrate"`
	MaxBitrate   int `yaml:"max_bitrate"`
	// KeyframeInterval is the least time between keyframes that a player asks for.
	KeyframeInterval time.Duration `yaml:"keyframe_interval"`
	// PlayoutDelay is the longest that a player's browser may hold a frame to smooth jitter.
	PlayoutDelay time.Duration `yaml:"playout_delay"`
	// MaxSpectators is for each session.
	MaxSpectators int `yaml:"max_spectators"`
}

// DefaultConfig returns settings that contact no outside server.
func DefaultConfig() Config {
	return Config{
		TURNLifetime:     time.Hour,
		MinBitrate:       100_000,
		StartBitrate:     2_000_000,
		MaxBitrate:       8_000_000,
		KeyframeInterval: 500 * time.Millisecond,
		MaxSpectators:    8,
	}
}

func (c Config) streams() stream.Config {
	return stream.Config{
		MinBitrate: c.MinBitrate, StartBitrate: c.StartBitrate, MaxBitrate: c.MaxBitrate,
		KeyframeInterval: c.KeyframeInterval, MaxSpectators: c.MaxSpectators,
	}
}

// Validate names the first setting that is wrong.
func (c Config) Validate() error {
	if ip, err := netip.ParseAddr(c.Bind); c.Bind != "" && (err != nil || ip.Zone() != "") {
		return fmt.Errorf("ice_bind is %q; give one IP address of this machine, such as 127.0.0.1", c.Bind)
	}
	switch {
	case c.Port < 0 || c.Port > 65535:
		return fmt.Errorf("ice_port is %d; give 1 to 65535, or 0 for the HTTP port's number", c.Port)
	case c.PublicPort < 0 || c.PublicPort > 65535:
		return fmt.Errorf("public_port is %d; give 1 to 65535, or 0 for the same port as inside", c.PublicPort)
	case c.PublicPort != 0 && c.PublicAddress == "":
		return errors.New("public_port is set without public_address; give the address that players reach")
	case c.MinBitrate < 10_000 || c.MaxBitrate < c.MinBitrate || c.MaxBitrate > 1e9:
		return fmt.Errorf("min_bitrate is %d and max_bitrate is %d; they are bits a second, in that order from 10000 to 1000000000", c.MinBitrate, c.MaxBitrate)
	case c.StartBitrate <= 0:
		return fmt.Errorf("start_bitrate is %d; give bits a second, such as 2000000", c.StartBitrate)
	case c.KeyframeInterval < 0:
		return fmt.Errorf("keyframe_interval is %v; it cannot be negative", c.KeyframeInterval)
	case c.PlayoutDelay < 0 || c.PlayoutDelay > 10*time.Second:
		return fmt.Errorf("playout_delay is %v; give 0s to 10s", c.PlayoutDelay)
	case c.MaxSpectators < 0:
		return fmt.Errorf("max_spectators is %d; give 0 or more", c.MaxSpectators)
	case c.TURNLifetime < time.Minute:
		return fmt.Errorf("turn_lifetime is %v; give 1m or more", c.TURNLifetime)
	}
	return c.validateServers()
}

func (c Config) validateServers() error {
	for i, url := range c.ICEServers {
		// The URL is left out of this message, since people put passwords in them.
		if !validServer(url) {
			return fmt.Errorf("ice_servers entry %d is not a server's URL; write it like stun:HOST:3478 or turn:HOST:3478?transport=tcp, with no user name", i+1)
		}
		if isTURN(url) && c.TURNSecretFile == "" {
			return fmt.Errorf("ice_servers has %s, which needs credentials; set turn_secret_file", url)
		}
	}
	if c.PublicAddress != "" && !validHost(c.PublicAddress) {
		return fmt.Errorf("public_address is %q; give an IP address or a host name, and put any port in public_port", c.PublicAddress)
	}
	return nil
}
