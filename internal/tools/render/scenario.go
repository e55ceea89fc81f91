package render

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/scenario"
)

// fromScenario takes what a client does on its first connection.
func fromScenario(path string, whole *scenario.Scenario, name string) (*Inputs, error) {
	client, err := chooseClient(whole, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in := &Inputs{Policy: whole.Server.InputPolicy, path: path, skip: -1}
	if client.Seed != nil {
		in.Seed = *client.Seed
	} else if whole.Server.Seed >= 0 {
		in.Seed = uint64(whole.Server.Seed)
	}
	end := whole.Duration
	for action := range client.Timeline(end) {
		switch {
		case in.skip < 0:
			if action.Do == scenario.Connect {
				// A recording's times count from its connection, and the video from the rollout's start.
				in.skip, in.Start = action.At+whole.Model.StartTime, action.Inputs
			}
		case action.Do == scenario.Disconnect || action.Do == scenario.Vanish:
			end = min(end, action.At)
		case slices.Contains(verbs, action.Do) && action.At < end:
			in.Script = append(in.Script, action)
		}
	}
	if first := firstStep(client.Recorded); first == 0 {
		in.Script = nil
		in.recorded, err = withLaterParts(path, client.Recorded)
		return in, err
	} else if first > 0 {
		in.warning = "this recording continues a rollout, and here the model starts afresh; render the earlier part for the exact video"
	}
	if in.Duration = end - in.skip; in.skip < 0 || in.Duration <= 0 {
		return nil, fmt.Errorf("%s: %s is never connected, so there is nothing to render; name another with --client", path, client.Name)
	}
	return in, nil
}

func chooseClient(whole *scenario.Scenario, name string) (*scenario.Client, error) {
	clients := whole.Everyone()
	if len(clients) == 0 {
		return nil, errors.New("there is no client whose inputs could be rendered")
	}
	if name == "" {
		return &clients[0], nil
	}
	names := make([]string, len(clients))
	for i := range clients {
		names[i] = clients[i].Name
	}
	chosen, err := strictyaml.Choose("client", name, names)
	if err != nil {
		return nil, err
	}
	return &clients[slices.Index(names, chosen)], nil
}

// firstStep returns the index of the first recorded step, or -1.
func firstStep(lines []scenario.Recorded) int {
	for _, line := range lines {
		if line.Step != nil {
			return line.Step.Index
		}
	}
	return -1
}

var partName = regexp.MustCompile(`^(.*?)(?:-part(\d{1,3}))?\.yaml$`)

// withLaterParts adds the steps of a rollout that overflowed into further files.
func withLaterParts(path string, lines []scenario.Recorded) ([]scenario.Recorded, error) {
	name := partName.FindStringSubmatch(path)
	if name == nil {
		return lines, nil
	}
	part, _ := strconv.Atoi(name[2])
	for part = max(part, 1) + 1; ; part++ {
		next, err := scenario.Load(fmt.Sprintf("%s-part%d.yaml", name[1], part))
		if errors.Is(err, fs.ErrNotExist) {
			return lines, nil
		} else if err != nil {
			return nil, err
		}
		if len(next.Clients) == 0 || firstStep(next.Clients[0].Recorded) <= 0 {
			return lines, nil
		}
		lines = append(lines, next.Clients[0].Recorded...)
	}
}
