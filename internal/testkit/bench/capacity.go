package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/worldtick/worldtick/internal/testkit/live"
)

// A small picture keeps the encoder and the players from taking the cores, so that the model is the limit.
const batchModel = "--model pattern --model-opt size=320x192 --model-opt fps=30 --model-opt first_frames=1 " +
	"--model-opt frames=1 --model-opt step_time=20ms --max-sessions 6"

func (b *bench) batches(ctx context.Context) error {
	var batched, alone []float64
	for range b.runs {
		six, err := b.slowestOf(ctx, 6, batchModel+" --model-opt batch_time=2ms")
		two, errTwo := b.slowestOf(ctx, 2, batchModel)
		if err := errors.Join(err, errTwo); err != nil {
			return err
		}
		batched, alone = append(batched, six), append(alone, two)
	}
	b.add(row{"Slowest of 6 players in batches: 30 fps, 20 ms a step and 2 ms for each further one", spread(batched, " fps"),
		"of 2 without batches " + spread(alone, " fps"), atLeast(median(batched), 29.5, " fps")})
	return nil
}

func (b *bench) slowestOf(ctx context.Context, players int, flags string, worker ...string) (fps float64, err error) {
	a, err := b.newAudience(ctx, flags, worker...)
	if err != nil {
		return 0, err
	}
	defer a.leave()
	l, err := a.measure(ctx, players)
	return l.slowestFPS, err
}

// A worker with steps of 300 ms for 750 ms of video carries two players.
const workerCount, playersEach = 4, 2

func (b *bench) workers(ctx context.Context) error {
	if err := b.needPython(ctx, "numpy"); err != nil {
		return err
	}
	worker := []string{"--", b.python, "internal/testkit/bench/sleeper.py"}
	tooMany, err := b.slowestOf(ctx, playersEach+1, fmt.Sprint("--max-sessions ", playersEach+1), worker...)
	if err != nil {
		return err
	}
	var slowest, survivors, gaps []float64
	for range b.runs {
		before, after, err := b.loseAWorker(ctx, worker)
		if err != nil {
			return err
		}
		slowest, survivors = append(slowest, before.slowestFPS), append(survivors, float64(after.sessions))
		gaps = append(gaps, after.longestGap.Seconds()*1000)
	}
	const players = workerCount * playersEach
	b.add(
		row{fmt.Sprintf("Slowest of %d players on %d Python workers, 16 fps", players, workerCount), spread(slowest, " fps"),
			fmt.Sprintf("of %d on one worker %s fps", playersEach+1, number(tooMany)), atLeast(median(slowest), 15.5, " fps")},
		row{"Players left when one worker is killed", spread(survivors, ""), "", atLeast(median(survivors), players-playersEach, "")},
		row{"Their longest gap between frames", spread(gaps, " ms"), "a frame " + ms(frameMS), atMost(median(gaps), 2*frameMS, " ms")})
	return nil
}

// loseAWorker watches all players, then kills a worker and watches those whose sessions go on.
func (b *bench) loseAWorker(ctx context.Context, worker []string) (before, after load, err error) {
	a, err := b.newAudience(ctx, fmt.Sprintf("--workers %d --max-sessions %d", workerCount, workerCount*playersEach), worker...)
	if err != nil {
		return before, after, err
	}
	defer a.leave()
	if before, err = a.measure(ctx, workerCount*playersEach); err != nil {
		return before, after, err
	}
	victim, err := pythonUnder(a.server.PID())
	if err != nil {
		return before, after, err
	}
	began := a.beginWatching()
	if err := errors.Join(syscall.Kill(victim, syscall.SIGKILL), live.Pause(ctx, a.watch)); err != nil {
		return before, after, err
	}
	playing := slices.DeleteFunc(slices.Clone(a.players), func(player *live.Player) bool {
		return slices.ContainsFunc(player.Messages(), func(message live.Message) bool { return message["type"] == "closed" })
	})
	return before, loadOf(playing, began), nil
}

// pythonUnder returns the id of a Python process that descends from a server.
func pythonUnder(server int) (int, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	for family := []int{server}; len(family) > 0; family = family[1:] {
		for _, process := range all {
			if stat, err := process.Stat(); err == nil && stat.PPID == family[0] {
				if strings.HasPrefix(stat.Comm, "python") {
					return stat.PID, nil
				}
				family = append(family, stat.PID)
			}
		}
	}
	return 0, errors.New("the server has no Python worker")
}
