package flyover

import "github.com/worldtick/worldtick/core/input"

// weather is everything that a text event changes.
type weather struct {
	sun, ambient    rgb
	zenith, horizon rgb
	// glow is the light around the sun, whose disc is sunHeight up for each unit away.
	glow                 rgb
	sunHeight, disc      float32
	cloudLit, cloudShade rgb
	// cover is the share of the sky with cloud, and wind its speed in metres a second.
	cover, wind float32
	// haze and mist are densities for each kilometre; mist lies in the valleys.
	haze, mist float32
	// These go from 0 to 1.
	waves, rain, snow, stars float32
}

var clearDay = weather{
	sun: rgb{2.7, 2.3, 1.75}, ambient: rgb{0.3, 0.43, 0.66},
	zenith: rgb{0.03, 0.16, 0.52}, horizon: rgb{0.42, 0.62, 0.88},
	glow: rgb{0.62, 0.56, 0.32}, sunHeight: sunRise, disc: 1,
	cloudLit: rgb{1.6, 1.52, 1.42}, cloudShade: rgb{0.42, 0.49, 0.63},
	cover: 0.45, wind: 35, haze: 0.04, mist: 0.03, waves: 0.3,
}

var catalogue = []struct {
	input.TextEvent
	weather
}{
	{input.TextEvent{ID: "sunset", Label: "Sunset", Prompt: "The low sun sets the peaks and clouds alight."}, weather{
		sun: rgb{3, 1.15, 0.38}, ambient: rgb{0.24, 0.23, 0.4},
		zenith: rgb{0.04, 0.06, 0.2}, horizon: rgb{0.72, 0.33, 0.22},
		glow: rgb{1.5, 0.6, 0.08}, sunHeight: 0.17, disc: 1,
		cloudLit: rgb{1.6, 0.58, 0.26}, cloudShade: rgb{0.19, 0.12, 0.2},
		cover: 0.5, wind: 25, haze: 0.022, mist: 0.015, waves: 0.25,
	}},
	{input.TextEvent{ID: "storm", Label: "Storm", Prompt: "A storm rolls in with dark cloud and driving rain."}, weather{
		sun: rgb{0.75, 0.75, 0.72}, ambient: rgb{0.2, 0.24, 0.29},
		zenith: rgb{0.06, 0.075, 0.1}, horizon: rgb{0.15, 0.18, 0.22},
		glow: rgb{0.08, 0.08, 0.07}, sunHeight: sunRise,
		cloudLit: rgb{0.21, 0.23, 0.27}, cloudShade: rgb{0.025, 0.032, 0.048},
		cover: 0.9, wind: 170, haze: 0.17, mist: 0.1, waves: 1, rain: 1,
	}},
	{input.TextEvent{ID: "snow", Label: "Snow", Prompt: "Snow falls and settles on the valleys."}, weather{
		sun: rgb{0.85, 0.82, 0.78}, ambient: rgb{0.4, 0.46, 0.57},
		zenith: rgb{0.26, 0.33, 0.46}, horizon: rgb{0.52, 0.58, 0.68},
		glow: rgb{0.25, 0.23, 0.2}, sunHeight: sunRise, disc: 0.1,
		cloudLit: rgb{0.7, 0.73, 0.8}, cloudShade: rgb{0.3, 0.34, 0.43},
		cover: 0.8, wind: 60, haze: 0.17, mist: 0.1, waves: 0.15, snow: 1,
	}},
	{input.TextEvent{ID: "fog", Label: "Fog", Prompt: "Morning fog fills the valleys under a pale sun."}, weather{
		sun: rgb{2.2, 1.75, 1.25}, ambient: rgb{0.34, 0.4, 0.52},
		zenith: rgb{0.12, 0.3, 0.6}, horizon: rgb{0.78, 0.78, 0.82},
		glow: rgb{1, 0.72, 0.38}, sunHeight: 0.3, disc: 0.6,
		cloudLit: rgb{1.25, 1.15, 1.05}, cloudShade: rgb{0.6, 0.62, 0.7},
		cover: 0.3, wind: 15, haze: 0.1, mist: 0.9, waves: 0.08,
	}},
	{input.TextEvent{ID: "night", Label: "Night", Prompt: "Moonlight and stars over still water."}, weather{
		sun: rgb{0.3, 0.42, 0.7}, ambient: rgb{0.06, 0.09, 0.18},
		zenith: rgb{0.003, 0.007, 0.026}, horizon: rgb{0.022, 0.042, 0.095},
		glow: rgb{0.04, 0.06, 0.1}, sunHeight: 0.28, disc: 0.5,
		cloudLit: rgb{0.08, 0.11, 0.18}, cloudShade: rgb{0.014, 0.022, 0.045},
		cover: 0.3, wind: 20, haze: 0.07, mist: 0.08, waves: 0.15, stars: 1,
	}},
}

func textEvents() []input.TextEvent {
	var events []input.TextEvent
	for _, entry := range catalogue {
		events = append(events, entry.TextEvent)
	}
	return events
}

func weatherFor(eventID string) *weather {
	for i := range catalogue {
		if catalogue[i].ID == eventID {
			return &catalogue[i].weather
		}
	}
	return &clearDay
}

func (w *weather) colours() [7]*rgb {
	return [...]*rgb{&w.sun, &w.ambient, &w.zenith, &w.horizon, &w.glow, &w.cloudLit, &w.cloudShade}
}

func (w *weather) amounts() [10]*float32 {
	return [...]*float32{&w.sunHeight, &w.disc, &w.cover, &w.wind, &w.haze, &w.mist, &w.waves, &w.rain, &w.snow, &w.stars}
}

// approach moves a share of the way to another weather.
func (w *weather) approach(goal *weather, share float32) {
	for i, colour := range w.colours() {
		*colour = colour.towards(*goal.colours()[i], share)
	}
	for i, amount := range w.amounts() {
		*amount = lerp(*amount, *goal.amounts()[i], share)
		// Left to shrink for ever, an amount would become a denormal, which is slow.
		if abs(*amount) < 1e-4 {
			*amount = *goal.amounts()[i]
		}
	}
}
