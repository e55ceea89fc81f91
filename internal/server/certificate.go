package server

import (
	"crypto/tls"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"
)

// certificate is a TLS key pair that follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu       sync.Mutex
	pair     *tls.Certificate
	modified [2]time.Time
}

func loadCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	if err := c.read(); err != nil {
		return nil, wrongSetting("tls_cert", "%s and %s must be a PEM certificate and its key: %w", certFile, keyFile, err)
	}
	return c, nil
}

func (c *certificate) modificationTimes() (times [2]time.Time) {
	for i, file := range []string{c.certFile, c.keyFile} {
		if stat, err := os.Stat(file); err == nil {
			times[i] = stat.ModTime()
		}
	}
	return times
}

func (c *certificate) read() error {
	c.modified = c.modificationTimes()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.pair = &pair
	}
	return err
}

// current is a tls.Config's GetCertificate.
func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.modificationTimes() != c.modified {
		if err := c.read(); err != nil {
			c.log.Warn("keeping the old TLS certificate, since the new files cannot be used", "cause", err)
		}
	}
	return c.pair, nil
}

func (c *certificate) names() []string {
	var names []string
	for _, name := range c.pair.Leaf.DNSNames {
		names = append(names, strings.ToLower(name))
	}
	return names
}
