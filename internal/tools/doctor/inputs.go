package doctor

import (
	"fmt"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
	"github.com/worldtick/worldtick/internal/tools/starttext"
)

// startInputs reads NAME=VALUE entries, and makes up the required inputs that they leave out.
func startInputs(info *model.Info, entries []string) (map[string]model.Value, error) {
	given, err := starttext.FromFlags(info, entries)
	if err != nil {
		return nil, err
	}
	values, err := startinput.WithStandIns(info, given)
	if err != nil {
		return nil, fmt.Errorf("%w; give one with --input NAME=PATH", err)
	}
	_, err = info.ResolveInputs(values)
	return values, err
}
