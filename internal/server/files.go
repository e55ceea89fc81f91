package server

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/worldtick/worldtick/internal/server/page"
	"github.com/worldtick/worldtick/internal/server/reply"
)

const (
	// A model's adapter may draw pictures and play clips that it made in the browser.
	basePolicy = "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; " +
		"object-src 'none'; base-uri 'none'; form-action 'self'"
	// An operator's own page may also have its scripts and styles inline.
	inlinePolicy = "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"

	modelStaticPath = "/model-static/"
)

func (s *Server) servePage(w http.ResponseWriter, r *http.Request) error {
	return serveFile(w, r, s.pageFiles, page.Index)
}

func (s *Server) servePageFile(w http.ResponseWriter, r *http.Request) error {
	return serveFile(w, r, s.pageFiles, r.PathValue("file"))
}

func (s *Server) serveModelAsset(w http.ResponseWriter, r *http.Request) error {
	info, described := s.manager.Info()
	if !described {
		return s.notReady()
	}
	return serveFile(w, r, info.Assets, r.PathValue("file"))
}

// isServed reports whether files has a plain file of that name, outside hidden folders such as .git.
func isServed(files fs.FS, name string) bool {
	if files == nil || !fs.ValidPath(name) || strings.Contains("/"+name, "/.") {
		return false
	}
	stat, err := fs.Stat(files, name)
	return err == nil && stat.Mode().IsRegular()
}

func serveFile(w http.ResponseWriter, r *http.Request, files fs.FS, name string) error {
	if !isServed(files, name) {
		return reply.Refuse(reply.NotFound, "there is no file %.200q", name)
	}
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	content, canSeek := file.(io.ReadSeeker)
	if !canSeek {
		whole, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		content = bytes.NewReader(whole)
	}
	// The page and the server must be of one version.
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeContent(w, r, name, stat.ModTime(), content)
	return nil
}
