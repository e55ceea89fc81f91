package render

import (
	"context"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/optional"
)

// tailored gives each rollout of a model the file's camera trace.
type tailored struct {
	model.Model
	trace *trace
	own   model.Tailor
}

func (t *tailored) Start(ctx context.Context, start model.Start) (model.Rollout, error) {
	rollout, err := t.Model.Start(ctx, start)
	if err != nil || rollout == nil {
		return nil, err
	}
	parts := optional.PartsOf(rollout)
	t.own, parts.Tailor = parts.Tailor, t
	return optional.Combine(rollout, parts), nil
}

func (t *tailored) Tailor(declared input.Spec) input.Spec {
	if t.own != nil {
		declared = t.own.Tailor(declared)
	}
	return t.trace.apply(declared)
}
