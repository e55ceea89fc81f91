package doctor

import (
	"fmt"
	"strings"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
	"github.com/worldtick/worldtick/internal/tools/starttext"
)

// startInputs reads NAME=VALUE entries, and makes up the required inputs that they leave out.
func startInputs(info *model.Info, entries []string) (map[string]model.Value, error) {
	given := map[string]model.Value{}
	for _, entry := range entries {
		name, text, hasValue := strings.Cut(entry, "=")
		if !hasValue {
			return nil, fmt.Errorf("--input %q: write it as NAME=VALUE", entry)
		}
		if err := starttext.Set(given, info, name, text, "."); err != nil {
			return nil, fmt.Errorf("--input %s: %w", name, err)
		}
	}
	values, err := startinput.WithStandIns(info, given)
	if err != nil {
		return nil, fmt.Errorf("%w; give one with --input NAME=PATH", err)
	}
	_, err = info.ResolveInputs(values)
	return values, err
}
