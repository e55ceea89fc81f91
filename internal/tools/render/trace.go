package render

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/config/poses"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// camera is a fixed path as it is written. Each field is a file's name, or a
// list whose items are flat or nested lists of numbers.
type camera struct {
	Poses      any `yaml:"poses"`
	Intrinsics any `yaml:"intrinsics"`
}

func (in *Inputs) readTrace() (err error) {
	place := "camera.poses"
	if name, isFile := in.Camera.Poses.(string); isFile {
		in.trace, err = poses.Read(in.beside(name))
	} else if matrices, fault := rowsOf("poses", in.Camera.Poses); fault != nil {
		err = fault
	} else {
		in.trace, err = poses.New(matrices, nil)
	}
	if err == nil {
		place = "camera.intrinsics"
		err = in.readIntrinsics()
	}
	if fault, ok := errors.AsType[*poses.Error](err); ok && in.source.Has(fmt.Sprint(place, ".", fault.Index)) {
		return in.errorf(fmt.Sprint(place, ".", fault.Index), "%w", fault.Err)
	} else if err != nil {
		return in.errorf(place, "%w", err)
	}
	return nil
}

func (in *Inputs) readIntrinsics() (err error) {
	var lenses [][]float64
	if name, isFile := in.Camera.Intrinsics.(string); isFile {
		lenses, err = poses.ReadRows(in.beside(name))
	} else {
		lenses, err = rowsOf("intrinsics", in.Camera.Intrinsics)
	}
	if err != nil {
		return err
	}
	// One lens may be written without a list around it: four numbers, or three rows of three.
	if len(lenses) > 0 && len(lenses[0]) < 4 {
		lenses = [][]float64{slices.Concat(lenses...)}
	}
	in.trace, err = in.trace.WithIntrinsics(lenses)
	return err
}

// beside finds a file that this one names.
func (in *Inputs) beside(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(in.path), name)
}

// rowsOf flattens each item of a list.
func rowsOf(name string, list any) (rows [][]float64, err error) {
	items, _ := list.([]any)
	for i, item := range items {
		row, err := appendNumbers(nil, item)
		if err != nil {
			return nil, &poses.Error{List: name, Index: i, Err: err}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func appendNumbers(numbers []float64, value any) (_ []float64, err error) {
	items, isList := value.([]any)
	if !isList {
		number, err := strictyaml.ParseNumber(fmt.Sprint(value))
		return append(numbers, number), err
	}
	for _, item := range items {
		if numbers, err = appendNumbers(numbers, item); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// fitTrace checks, before the model loads, that it has a camera for the trace to move.
func (in *Inputs) fitTrace(info *model.Info) error {
	if len(in.trace.Poses) > 0 && !slices.Contains(info.Input.Needs, input.Camera) {
		return in.errorf("camera", "%s has no camera, so it would ignore these poses", info.Name)
	}
	return nil
}
