package settings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// DevicesVariable tells CUDA which cards a process may use.
	DevicesVariable = "CUDA_VISIBLE_DEVICES"
	maxWorkers      = 256
)

var deviceSyntax = regexp.MustCompile(`^(0|[1-9]\d{0,3}|(GPU|MIG)-[\w/-]+)$`)

func (s *Settings) workerCount() int { return cmp.Or(s.Workers, len(s.Devices), 1) }

func (s *Settings) validateWorkers() error {
	count := s.workerCount()
	isAttached := len(s.Worker) == 1 && strings.HasPrefix(s.Worker[0], "unix:")
	switch isStarted := len(s.Worker) > 0 && !isAttached; {
	case count < 1 || count > maxWorkers:
		return fmt.Errorf("workers is %d; give 1 to %d", count, maxWorkers)
	case count > 1 && isAttached:
		return errors.New("workers needs a command to start each one, not a model that is already running")
	case s.Reload && !isStarted:
		return errors.New("reload needs a worker to restart, as in: worldtick serve --reload -- python my_model.py")
	case len(s.Devices) == 0:
		return nil
	case !isStarted:
		return errors.New("devices needs a worker's command; for a built-in model, set " + DevicesVariable)
	case len(s.Devices)%count != 0:
		return fmt.Errorf("devices has %d cards, which %d workers cannot divide evenly; to share a card, name it once for each worker", len(s.Devices), count)
	}
	for cards := range slices.Chunk(s.Devices, len(s.Devices)/count) {
		for i, card := range cards {
			if !deviceSyntax.MatchString(card) {
				return fmt.Errorf("devices has %.64q; give numbers like 0,1,2,3, or UUIDs from nvidia-smi -L", card)
			}
			if slices.Contains(cards[:i], card) {
				return fmt.Errorf("devices gives one worker card %s twice", card)
			}
		}
	}
	return nil
}

// WorkerEnvironments returns what each worker adds to the environment. If the server
// is itself confined to some visible cards, numbers count within those, as PyTorch's do.
func (s *Settings) WorkerEnvironments(visible string) ([][]string, error) {
	cards, allowed := slices.Clone(s.Devices), strings.Split(visible, ",")
	for i, card := range cards {
		number, err := strconv.Atoi(card)
		if err != nil || visible == "" {
			continue
		}
		if number >= len(allowed) {
			return nil, fmt.Errorf("devices has %d, but numbers count from 0 within %s, which is %.200q", number, DevicesVariable, visible)
		}
		cards[i] = strings.TrimSpace(allowed[number])
	}
	environments := make([][]string, s.workerCount())
	for i, each := 0, len(cards)/len(environments); i < len(environments) && each > 0; i++ {
		environments[i] = []string{DevicesVariable + "=" + strings.Join(cards[i*each:][:each], ",")}
	}
	return environments, nil
}
