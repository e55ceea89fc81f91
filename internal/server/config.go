package server

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

const maxTokenBytes = 4096

// Config is what an operator can set. Start from DefaultConfig.
type Config struct {
	// Listen is HOST:PORT. Anything but loopback needs a token, or AllowAnonymous.
	Listen string `yaml:"listen"`
	// Token is the secret that clients must show. TokenFile holds it instead.
	Token          string `yaml:"-"`
	TokenFile      string `yaml:"token_file"`
	AllowAnonymous bool   `yaml:"allow_anonymous"`
	// TLSCert and TLSKey are PEM files. They are read again when they change.
	TLSCert string `yaml:"tls_cert"`
	TLSKey  string `yaml:"tls_key"`
	// AllowedHosts are the server's names, besides localhost, IP addresses and those in Listen and TLSCert.
	AllowedHosts []string `yaml:"allowed_hosts"`
	// AllowedOrigins are other sites whose pages may call the server.
	AllowedOrigins []string `yaml:"allowed_origins"`
	// ContentSecurityPolicy replaces the built-in one.
	ContentSecurityPolicy string `yaml:"content_security_policy"`
	// PrivateSessions lets a session be watched only through its player's link.
	PrivateSessions bool `yaml:"private_sessions"`
	// WebDir replaces the page and its files.
	WebDir string `yaml:"web_dir"`

	// DrainTimeout is how long players may go on after the signal to stop.
	DrainTimeout time.Duration `yaml:"drain_timeout"`
	// HeaderTimeout covers a request's headers, and RequestTimeout all of it and its answer.
	HeaderTimeout    time.Duration `yaml:"header_timeout"`
	RequestTimeout   time.Duration `yaml:"request_timeout"`
	KeepAliveTimeout time.Duration `yaml:"keep_alive_timeout"`
	MaxConnections   int           `yaml:"max_connections"`
	MaxOfferBytes    int           `yaml:"max_offer_bytes"`
	// MaxUploadBytes covers one request's files together.
	MaxUploadBytes int `yaml:"max_upload_bytes"`
	// MaxUploads is how many requests may be uploading at once. Others wait their turn.
	MaxUploads int `yaml:"max_uploads"`

	Session session.Config `yaml:",inline"`
	Media   rtc.Config     `yaml:",inline"`
}

// DefaultConfig returns a server on loopback for one player.
func DefaultConfig() Config {
	return Config{
		Listen:           "127.0.0.1:8080",
		DrainTimeout:     3 * time.Second,
		HeaderTimeout:    10 * time.Second,
		RequestTimeout:   2 * time.Minute,
		KeepAliveTimeout: time.Minute,
		MaxConnections:   4096,
		MaxOfferBytes:    256 << 10,
		MaxUploadBytes:   16 << 20,
		MaxUploads:       16,
		Session:          session.DefaultConfig(),
		Media:            rtc.DefaultConfig(),
	}
}

func wrongSetting(key, format string, args ...any) error {
	return &strictyaml.Error{Path: key, Err: fmt.Errorf(format, args...)}
}

// Validate reports the first setting that is wrong, by its key. It reads no file.
func (c *Config) Validate() error {
	_, port, err := net.SplitHostPort(c.Listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return wrongSetting("listen", "%.64q is not an address; write HOST:PORT, like 127.0.0.1:8080 or [::1]:8080", c.Listen)
	}
	if c.Token != "" && c.TokenFile != "" {
		return wrongSetting("token_file", "a token is also given directly; keep one of the two")
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return errors.New("tls_cert and tls_key go together; set both or neither")
	}
	if _, err := c.site(); err != nil {
		return err
	}
	if err := c.validateLimits(); err != nil {
		return err
	}
	if err := c.Session.Validate(); err != nil {
		return err
	}
	return c.Media.Validate()
}

func (c *Config) validateLimits() error {
	if c.DrainTimeout < 0 {
		return wrongSetting("drain_timeout", "it cannot be negative; 0 ends sessions at once")
	}
	const largestBody = 1 << 30
	for _, limit := range []struct {
		key   string
		value int64
	}{
		{"header_timeout", int64(c.HeaderTimeout)}, {"request_timeout", int64(c.RequestTimeout)},
		{"keep_alive_timeout", int64(c.KeepAliveTimeout)}, {"max_connections", int64(c.MaxConnections)},
		{"max_offer_bytes", int64(c.MaxOfferBytes)}, {"max_upload_bytes", int64(c.MaxUploadBytes)},
		{"max_uploads", int64(c.MaxUploads)},
	} {
		if limit.value <= 0 {
			return wrongSetting(limit.key, "it must be more than 0")
		}
		if strings.HasPrefix(limit.key, "max_") && limit.value > largestBody {
			return wrongSetting(limit.key, "it can be %d at most", largestBody)
		}
	}
	return nil
}

func (c *Config) site() (guard.Site, error) {
	site := guard.Site{Policy: c.ContentSecurityPolicy}
	switch {
	case site.Policy != "":
	case c.WebDir != "":
		site.Policy = webDirPolicy
	default:
		site.Policy = basePolicy
	}
	if name, _, _ := net.SplitHostPort(c.Listen); name != "" {
		site.Hosts = append(site.Hosts, strings.ToLower(name))
	}
	for _, text := range c.AllowedHosts {
		host, err := guard.ParseHost(text)
		if err != nil {
			return site, wrongSetting("allowed_hosts", "%w", err)
		}
		site.Hosts = append(site.Hosts, host)
	}
	for _, text := range c.AllowedOrigins {
		origin, err := guard.ParseOrigin(text)
		if err != nil {
			return site, wrongSetting("allowed_origins", "%w", err)
		}
		site.Origins = append(site.Origins, origin)
	}
	return site, nil
}

// secret returns the token, or nothing if there is none. Its errors never quote it.
func (c *Config) secret() (string, error) {
	const cure = "make one with: openssl rand -hex 32"
	text, place := c.Token, "the token"
	if c.TokenFile != "" {
		data, err := textfile.Read(c.TokenFile, maxTokenBytes)
		if err != nil {
			return "", wrongSetting("token_file", "%w", err)
		}
		text, place = string(data), "the token in "+c.TokenFile
	} else if text == "" {
		return "", nil
	}
	token := strings.TrimSpace(text)
	if token == "" {
		return "", fmt.Errorf("%s is empty; %s", place, cure)
	}
	if strings.ContainsFunc(token, func(char rune) bool { return char <= ' ' || char > '~' }) {
		return "", fmt.Errorf("%s must be one word of ASCII on one line; %s", place, cure)
	}
	return token, nil
}

// HasToken reports whether clients need a token.
func (c *Config) HasToken() bool { return c.Token != "" || c.TokenFile != "" }
