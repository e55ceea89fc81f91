package suite

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/worldtick/worldtick/internal/scenario"
)

// Check refuses options that cannot work or would destroy a file, before
// anything runs. reports are further paths that the caller will write.
func (o *Options) Check(files []File, reports ...string) error {
	if o.Update && o.Golden == "" {
		return errors.New("--update needs --golden DIR, the folder to write to")
	}
	perRun := withoutEmpty(o.Files.Trace, o.Files.HTML, o.Files.Video, o.Files.Profile)
	if len(perRun) > 0 && len(files) > 1 {
		return fmt.Errorf("--trace, --html, --video and --profile take one scenario, and there are %d", len(files))
	}
	outputs := append(perRun, withoutEmpty(reports...)...)
	for _, file := range files {
		if o.Files.Profile == "" {
			outputs = append(outputs, withoutEmpty(file.Scenario.Server.Profile)...)
		}
	}
	for i, output := range outputs {
		if err := checkOutput(output, outputs[:i], files); err != nil {
			return err
		}
	}
	return cmp.Or(o.checkViewer(files), o.checkGoldenNames(files))
}

func withoutEmpty(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func checkOutput(path string, earlier []string, files []File) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a file to write", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("%s cannot be written: there is no folder %s", path, filepath.Dir(path))
	}
	if slices.ContainsFunc(earlier, func(other string) bool { return sameFile(path, other) }) {
		return fmt.Errorf("two outputs would be written to %s; give each its own path", path)
	}
	// A scenario right after a flag, as in "--trace a.yaml b.yaml", is a slip too.
	if isYAML(path) || slices.ContainsFunc(files, func(file File) bool {
		return slices.ContainsFunc(append(file.Scenario.Reads(), file.Path), func(read string) bool { return sameFile(path, read) })
	}) {
		return fmt.Errorf("writing to %s could destroy a scenario; give the output another name", path)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	absA, errA := filepath.Abs(a)
	absB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absA == absB
}

func (o *Options) checkViewer(files []File) error {
	if o.Files.Viewer == "" {
		return nil
	}
	if o.Files.Video == "" {
		return errors.New("--viewer needs --video FILE")
	}
	everyone := files[0].Scenario.Everyone()
	if !slices.ContainsFunc(everyone, func(client scenario.Client) bool { return client.Name == o.Files.Viewer }) {
		return fmt.Errorf("--viewer: %s has no client named %q", files[0].Path, o.Files.Viewer)
	}
	return nil
}

func (o *Options) checkGoldenNames(files []File) error {
	if o.Golden == "" {
		return nil
	}
	owners := map[string]string{}
	for _, file := range files {
		path := GoldenPath(o.Golden, file.Path)
		if owner, taken := owners[path]; taken && !sameFile(owner, file.Path) {
			return fmt.Errorf("%s and %s would share the golden trace %s; rename one", owner, file.Path, path)
		}
		owners[path] = file.Path
	}
	return nil
}
