package input

// Mouse returns the pixels moved right and down during each of a step's output
// frames. Motion from skipped time is added to the first.
func (s *Sample) Mouse(outputFrames int) [][2]float64 {
	motion := make([][2]float64, outputFrames)
	s.each(Look, outputFrames, func(frame int, event *Event) {
		motion[frame][0] += event.DX
		motion[frame][1] += event.DY
	})
	return motion
}

// Wheel returns the notches that the wheel turned downwards during each output frame.
func (s *Sample) Wheel(outputFrames int) []float64 {
	turns := make([]float64, outputFrames)
	s.each(Wheel, outputFrames, func(frame int, event *Event) { turns[frame] += event.DY })
	return turns
}

// Pointer returns where the pointer is at the end of each output frame, from 0
// to 1 across and down the picture. It starts in the middle.
func (s *Sample) Pointer(outputFrames int) [][2]float64 {
	return levels(s, Point, outputFrames, s.PointerBefore, func(event *Event) [2]float64 { return [2]float64{event.X, event.Y} })
}

// Axes returns the gamepad at the end of each output frame: the left stick's x
// and y, the right stick's, and the left and right triggers.
func (s *Sample) Axes(outputFrames int) [][6]float64 {
	return levels(s, Pad, outputFrames, s.GamepadBefore.axes(), func(event *Event) [6]float64 { return event.Gamepad.axes() })
}

func (g Gamepad) axes() [6]float64 {
	return [6]float64{g.LeftX, g.LeftY, g.RightX, g.RightY, g.LeftTrigger, g.RightTrigger}
}

func (s *Sample) each(kind Kind, outputFrames int, visit func(frame int, event *Event)) {
	for i := range s.Events {
		if event := &s.Events[i]; event.Kind == kind && outputFrames > 0 {
			visit(s.Window.FrameAt(event.At, outputFrames), event)
		}
	}
}

// levels holds each event's value until the next event of its kind.
func levels[T any](s *Sample, kind Kind, outputFrames int, level T, read func(*Event) T) []T {
	values := make([]T, 0, outputFrames)
	holdUntil := func(frame int) {
		for len(values) < frame {
			values = append(values, level)
		}
	}
	s.each(kind, outputFrames, func(frame int, event *Event) {
		holdUntil(frame)
		level = read(event)
	})
	holdUntil(outputFrames)
	return values
}
