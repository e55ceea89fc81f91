package process_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestALinkInAssetsLeadsNowhereOutside(t *testing.T) {
	t.Parallel()
	assets, outside := t.TempDir(), filepath.Join(t.TempDir(), "weights")
	check(t, os.WriteFile(outside, []byte("private"), 0o600))
	check(t, os.WriteFile(filepath.Join(assets, "adapter.js"), nil, 0o600))
	check(t, os.Symlink(outside, filepath.Join(assets, "out")))
	check(t, os.Symlink("adapter.js", filepath.Join(assets, "in")))
	options := testModel(t, "Everything")
	options.Env = []string{"ASSETS=" + assets}
	info, err := newSubject(t, options).Describe(t.Context())
	check(t, err)
	_, err = fs.ReadFile(info.Assets, "in")
	check(t, err)
	if data, err := fs.ReadFile(info.Assets, "out"); err == nil {
		t.Errorf("the link gave %q", data)
	}
}
