package render

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/tools/starttext"
)

// startValues reads each start input as the kind that the model declares.
func (in *Inputs) startValues(info *model.Info) (map[string]model.Value, error) {
	values := make(map[string]model.Value)
	for _, name := range slices.Sorted(maps.Keys(in.Start)) {
		err := starttext.Set(values, info, name, in.Start[name], filepath.Dir(in.path))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, in.errorf("inputs."+name, "%w; a relative path starts at the folder of this file", err)
		} else if err != nil {
			return nil, in.errorf("inputs."+name, "%w", err)
		}
	}
	if _, err := info.ResolveInputs(values); err != nil {
		return nil, in.errorf("inputs", "%w", err)
	}
	return values, nil
}
