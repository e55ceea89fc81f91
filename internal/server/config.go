package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/server/guard"
	"github.com/worldtick/worldtick/internal/transport/rtc"
)

var prefixSyntax = regexp.MustCompile(`^(/[\w@~-][\w@~.-]*)*$`)

// Config is core/server's type of that name, where its fields are documented.
type Config struct {
	Listen                string   `yaml:"listen"`
	Token                 string   `yaml:"-"`
	TokenFile             string   `yaml:"token_file"`
	AllowAnonymous        bool     `yaml:"allow_anonymous"`
	TLSCert               string   `yaml:"tls_cert"`
	TLSKey                string   `yaml:"tls_key"`
	AllowedHosts          []string `yaml:"allowed_hosts"`
	AllowedOrigins        []string `yaml:"allowed_origins"`
	EmbedOrigins          []string `yaml:"embed_origins"`
	TrustedProxies        []string `yaml:"trusted_proxies"`
	PathPrefix            string   `yaml:"path_prefix"`
	ContentSecurityPolicy string   `yaml:"content_security_policy"`
	PrivateSessions       bool     `yaml:"private_sessions"`
	WebDir                string   `yaml:"web_dir"`

	DrainTimeout     time.Duration `yaml:"drain_timeout"`
	ShutdownTimeout  time.Duration `yaml:"shutdown_timeout"`
	HeaderTimeout    time.Duration `yaml:"header_timeout"`
	RequestTimeout   time.Duration `yaml:"request_timeout"`
	KeepAliveTimeout time.Duration `yaml:"keep_alive_timeout"`
	MaxConnections   int           `yaml:"max_connections"`
	MaxOfferBytes    int           `yaml:"max_offer_bytes"`
	MaxUploadBytes   int           `yaml:"max_upload_bytes"`
	MaxImagePixels   int           `yaml:"max_image_pixels"`
	MaxUploads       int           `yaml:"max_uploads"`
	MaxRouteCalls    int           `yaml:"max_route_calls"`

	Session session.Config `yaml:",inline"`
	Media   rtc.Config     `yaml:",inline"`
}

// DefaultConfig returns a server on loopback for one player.
func DefaultConfig() Config {
	return Config{
		Listen:           "127.0.0.1:8080",
		DrainTimeout:     3 * time.Second,
		ShutdownTimeout:  5 * time.Second,
		HeaderTimeout:    10 * time.Second,
		RequestTimeout:   2 * time.Minute,
		KeepAliveTimeout: time.Minute,
		MaxConnections:   4096,
		MaxOfferBytes:    256 << 10,
		MaxUploadBytes:   16 << 20,
		MaxImagePixels:   128_000_000,
		MaxUploads:       16,
		MaxRouteCalls:    16,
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
	if _, err := c.proxies(); err != nil {
		return err
	}
	if !prefixSyntax.MatchString(c.prefix()) {
		return wrongSetting("path_prefix", "%.64q is not a path; write it like /play, with no scheme or host", c.PathPrefix)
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
	for key, value := range map[string]int64{
		"shutdown_timeout": int64(c.ShutdownTimeout), "max_image_pixels": int64(c.MaxImagePixels), "max_route_calls": int64(c.MaxRouteCalls),
	} {
		if value < 0 {
			return wrongSetting(key, "it cannot be negative; 0 means no limit")
		}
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

func (c *Config) site() (*guard.Site, error) {
	site := &guard.Site{Policy: c.ContentSecurityPolicy}
	var hosts, origins, embedders error
	site.Hosts, hosts = parseEach("allowed_hosts", c.AllowedHosts, guard.ParseHost)
	site.Origins, origins = parseEach("allowed_origins", c.AllowedOrigins, guard.ParseOrigin)
	site.Embedders, embedders = parseEach("embed_origins", c.EmbedOrigins, guard.ParseEmbedder)
	if name, _, _ := net.SplitHostPort(c.Listen); name != "" {
		site.Hosts = append(site.Hosts, strings.ToLower(name))
	}
	if site.Policy == "" {
		site.Policy = strings.Join(append([]string{basePolicy + "; frame-ancestors 'self'"}, site.Embedders...), " ")
		if c.WebDir != "" {
			site.Policy += inlinePolicy
		}
	}
	return site, cmp.Or(hosts, origins, embedders)
}

func (c *Config) proxies() (guard.Proxies, error) {
	return parseEach("trusted_proxies", c.TrustedProxies, guard.ParseProxy)
}

func parseEach[T any](key string, texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(text); err != nil {
			return nil, wrongSetting(key, "%w", err)
		}
	}
	return values, nil
}

// prefix returns PathPrefix with a slash before it and none after, or nothing.
func (c *Config) prefix() string {
	return strings.TrimSuffix("/"+strings.Trim(c.PathPrefix, "/"), "/")
}

// HasToken reports whether clients need a token.
func (c *Config) HasToken() bool { return c.Token != "" || c.TokenFile != "" }
