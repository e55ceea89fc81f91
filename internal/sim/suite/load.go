// Package suite runs scenario files side by side, and holds them to their
// golden traces and to their own reruns.
package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/scenario"
)

// File is a scenario and where it came from.
type File struct {
	Path     string
	Scenario *scenario.Scenario
}

// Load reads the named files, and the YAML files in and below the named
// folders. Its error lists every file that is bad.
func Load(paths []string) ([]File, error) {
	var files []File
	var problems []error
	for _, path := range paths {
		found, err := find(path)
		problems = append(problems, err)
		for _, path := range found {
			s, err := scenario.Load(path)
			files, problems = append(files, File{path, s}), append(problems, err)
		}
	}
	return files, errors.Join(problems...)
}

func find(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil // reading it says what is wrong
	}
	var found []string
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("reading the folder %s: %w", root, err)
		case path != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && isYAML(path):
			found = append(found, filepath.Join(root, path))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s has no scenario: no file in it ends in .yaml or .yml. \"worldtick-sim init\" writes one", root)
	}
	return found, err
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// GoldenPath returns where a folder keeps a scenario's golden trace.
func GoldenPath(dir, scenarioPath string) string {
	name := filepath.Base(scenarioPath)
	return filepath.Join(dir, strings.TrimSuffix(name, filepath.Ext(name))+".trace")
}
