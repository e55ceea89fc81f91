// Package reload notices when a worker's source changes. It polls, because
// network and container mounts, where models are often edited, send no events.
package reload

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/benbjohnson/clock"
)

const (
	interval = 250 * time.Millisecond
	// restRatio keeps the share of a core that scanning takes below 1 in this many.
	restRatio = 20
	// These keep a data set beside the model from making each scan slow.
	maxFolderEntries = 2000
	maxFolders       = 2000
)

// stamp is what changes when a file is saved.
type stamp struct{ modified, size int64 }

// Sources are the Python files in and below the folder of a command's script, or of the working directory if it names none.
type Sources struct {
	root string
	seen map[string]stamp
}

// Watch notes the present state of a command's sources.
func Watch(command []string) *Sources {
	s := &Sources{root: "."}
	if i := slices.IndexFunc(command, isSource); i >= 0 {
		// Python, too, imports from beside the file that a link points to.
		if script, err := filepath.EvalSymlinks(command[i]); err == nil {
			s.root = filepath.Dir(script)
		}
	}
	s.seen = s.scan()
	return s
}

func isSource(name string) bool { return strings.HasSuffix(name, ".py") }

// Run calls changed, with one of the paths, after each burst of changes until ctx ends.
func (s *Sources) Run(ctx context.Context, clk clock.Clock, changed func(path string)) {
	latest, rest := s.seen, interval
	for {
		pause := clk.Timer(rest)
		select {
		case <-ctx.Done():
			pause.Stop()
			return
		case <-pause.C:
		}
		began, previous := clk.Now(), latest
		latest = s.scan()
		rest = max(interval, restRatio*clk.Since(began))
		// An editor or a checkout writes in several steps, so wait for two scans that agree.
		if path := difference(s.seen, latest); path != "" && maps.Equal(previous, latest) {
			s.seen = latest
			changed(path)
		}
	}
}

func difference(before, after map[string]stamp) string {
	for _, files := range []map[string]stamp{after, before} {
		for path := range files {
			if before[path] != after[path] {
				return path
			}
		}
	}
	return ""
}

// scan goes breadth first, so that the limits cut off what is furthest from the script.
func (s *Sources) scan() map[string]stamp {
	files, folders := map[string]stamp{}, []string{s.root}
	for i := 0; i < len(folders); i++ {
		entries := entriesOf(folders[i], i == 0)
		for _, entry := range entries {
			name, path := entry.Name(), filepath.Join(folders[i], entry.Name())
			switch {
			case strings.HasPrefix(name, "."), name == "__pycache__", name == "node_modules":
			case entry.IsDir() && len(folders) < maxFolders:
				folders = append(folders, path)
			case isSource(name):
				if stat, err := os.Stat(path); err == nil {
					files[path] = stamp{stat.ModTime().UnixNano(), stat.Size()}
				}
			}
		}
	}
	return files
}

// entriesOf lists a folder in order. Below the root, one that holds data or installed packages counts as empty.
func entriesOf(path string, isRoot bool) []os.DirEntry {
	if isRoot {
		entries, _ := os.ReadDir(path)
		return entries
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(maxFolderEntries + 1)
	if len(entries) > maxFolderEntries || slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Name() == "pyvenv.cfg" || entry.Name() == "conda-meta"
	}) {
		return nil
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}
