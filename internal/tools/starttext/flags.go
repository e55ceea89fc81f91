package starttext

import (
	"fmt"
	"strings"

	"github.com/worldtick/worldtick/core/model"
)

// FromFlags reads the NAME=VALUE entries of --input.
func FromFlags(info *model.Info, entries []string) (map[string]model.Value, error) {
	given := map[string]model.Value{}
	for _, entry := range entries {
		name, text, hasValue := strings.Cut(entry, "=")
		if !hasValue {
			return nil, fmt.Errorf("--input %q: write it as NAME=VALUE", entry)
		}
		if err := Set(given, info, name, text, "."); err != nil {
			return nil, fmt.Errorf("--input %s: %w", name, err)
		}
	}
	return given, nil
}
