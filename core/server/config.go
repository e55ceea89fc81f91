package server

import (
	"reflect"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/server"
)

// Config holds the settings of `worldtick serve`, each tagged with its key. Start from DefaultConfig.
type Config struct {
	// Listen is HOST:PORT. Anything but loopback needs a token, or AllowAnonymous.
	Listen string `yaml:"listen"`
	// Token is the secret that clients must show, and that signs tickets. TokenFile holds it instead.
	Token          string `yaml:"-"`
	TokenFile      string `yaml:"token_file"`
	AllowAnonymous bool   `yaml:"allow_anonymous"`
	// TLSCert and TLSKey are PEM files. They are read again when they change.
	TLSCert string `yaml:"tls_cert"`
	TLSKey  string `yaml:"tls_key"`
	// AllowedHosts are the server's names, besides localhost, IP addresses and those in Listen and TLSCert.
	AllowedHosts []string `yaml:"allowed_hosts"`
	// AllowedOrigins are other sites whose pages may call any route.
	AllowedOrigins []string `yaml:"allowed_origins"`
	// EmbedOrigins are sites that may show the player, such as "https://*.example.com".
	EmbedOrigins []string `yaml:"embed_origins"`
	// TrustedProxies are the addresses or ranges whose X-Forwarded-For header names the client.
	TrustedProxies []string `yaml:"trusted_proxies"`
	// PathPrefix is the path to serve under, for a proxy that does not strip it.
	PathPrefix string `yaml:"path_prefix"`
	// ContentSecurityPolicy replaces the built-in one.
	ContentSecurityPolicy string `yaml:"content_security_policy"`
	// PrivateSessions lets a session be watched only through its player's link.
	PrivateSessions bool `yaml:"private_sessions"`
	// WebDir replaces the page and its files.
	WebDir string `yaml:"web_dir"`

	// DrainTimeout is how long players may go on once Serve's context has ended.
	DrainTimeout time.Duration `yaml:"drain_timeout"`
	// ShutdownTimeout is how long the model may then take to close; 0 for no limit.
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout"`
	// HeaderTimeout covers a request's headers, and RequestTimeout all of it and its answer.
	HeaderTimeout    time.Duration `yaml:"header_timeout"`
	RequestTimeout   time.Duration `yaml:"request_timeout"`
	KeepAliveTimeout time.Duration `yaml:"keep_alive_timeout"`
	// MaxConnections is how many HTTP connections may be open. Idle ones are closed to make room.
	MaxConnections int `yaml:"max_connections"`
	MaxOfferBytes  int `yaml:"max_offer_bytes"`
	// MaxUploadBytes covers one request's files together.
	MaxUploadBytes int `yaml:"max_upload_bytes"`
	// MaxImagePixels bounds an uploaded image's width times height; 0 for no limit.
	MaxImagePixels int `yaml:"max_image_pixels"`
	// MaxUploads is how many requests may be uploading at once. Stalled ones give way.
	MaxUploads int `yaml:"max_uploads"`
	// MaxRouteCalls is the same for calls to the model's own routes; 0 for no limit.
	MaxRouteCalls int `yaml:"max_route_calls"`

	Session session.Config `yaml:",inline"`
	Media   MediaConfig    `yaml:",inline"`
}

// MediaConfig says how video and sound reach players.
type MediaConfig struct {
	// Bind puts WebRTC on one IP address of this machine; empty for all of them.
	Bind string `yaml:"ice_bind"`
	// Port is WebRTC's UDP port; 0 for the number of the HTTP port.
	Port int `yaml:"ice_port"`
	// PublicAddress, which may be a name, is where players reach the server through 1:1 NAT.
	PublicAddress string `yaml:"public_address"`
	// PublicPort is the port there; 0 for the same as inside.
	PublicPort int `yaml:"public_port"`
	// ICEServers are STUN and TURN URLs, such as "turn:HOST:3478".
	ICEServers []string `yaml:"ice_servers"`
	// TURNSecretFile holds the secret shared with the TURN servers, or the password of TURNUsername.
	TURNSecretFile string `yaml:"turn_secret_file"`
	TURNUsername   string `yaml:"turn_username"`
	// TURNLifetime is how long credentials made from a shared secret last.
	TURNLifetime time.Duration `yaml:"turn_lifetime"`
	// MinBitrate and MaxBitrate bound the video's bits a second, which begin at StartBitrate.
	MinBitrate   int `yaml:"min_bitrate"`
	StartBitrate int `yaml:"start_bitrate"`
	MaxBitrate   int `yaml:"max_bitrate"`
	// KeyframeInterval is the least time between keyframes that a viewer asks for.
	KeyframeInterval time.Duration `yaml:"keyframe_interval"`
	// PlayoutDelay is the longest that a browser may hold a frame to smooth jitter.
	PlayoutDelay time.Duration `yaml:"playout_delay"`
	// MaxSpectators is for each session.
	MaxSpectators int `yaml:"max_spectators"`
}

// DefaultConfig returns a server on 127.0.0.1:8080 for one player.
func DefaultConfig() (config Config) {
	copyFields(reflect.ValueOf(&config).Elem(), reflect.ValueOf(server.DefaultConfig()))
	return config
}

func (c Config) internal() (config server.Config) {
	copyFields(reflect.ValueOf(&config).Elem(), reflect.ValueOf(c))
	return config
}

// copyFields copies by name between these structs and the internal ones, which a test keeps alike.
func copyFields(to, from reflect.Value) {
	if to.Type() == from.Type() {
		to.Set(from)
		return
	}
	for field, value := range from.Fields() {
		copyFields(to.FieldByName(field.Name), value)
	}
}

// Validate reports the first setting that is wrong, by its key. It reads no file.
func (c *Config) Validate() error { return new(c.internal()).Validate() }

// HasToken reports whether clients need a token or a ticket.
func (c *Config) HasToken() bool { return new(c.internal()).HasToken() }

// Validate reports the first setting that is wrong, by its key.
func (c MediaConfig) Validate() error { return Config{Media: c}.internal().Media.Validate() }
