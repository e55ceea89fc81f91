package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/benbjohnson/clock"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/models/process"
	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/outcome"
	"github.com/worldtick/worldtick/internal/sim/plan"
	"github.com/worldtick/worldtick/internal/sim/pool"
	"github.com/worldtick/worldtick/internal/sim/sweep"
	"github.com/worldtick/worldtick/internal/sim/world"
	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/internal/tools/doctor"
)

const (
	planPage     = "plan.html"
	planSettings = "server.yaml"
)

type planCommand struct {
	plan.Question
	limits, set, policies []string
	link, headroom, out   string
	workers               int
	json                  bool
	timing                doctor.Plan
}

func newPlanCommand() *cobra.Command {
	var p planCommand
	command := &cobra.Command{
		Use:   "plan [FILE] [-- WORKER COMMAND...]",
		Short: "Find how many players fit within some limits, and the best settings",
		Long: `Find how many players one GPU carries, and the best input policy and playout
margin for them. Say what stops one more, and write a page of plots and a file
for "worldtick serve --config".

Each player is a copy of FILE's first client that presses a key. With no FILE
they tap a key. With a worker's command, that model is timed on this machine,
and its figures stand in for the file's model.

Every player must also get 98.5% of the frame rate, unless a limit names fps. The
exit status is 1 if not even one player stays within the limits.`,
		Example: `  worldtick-sim plan --link lte --limit 'latency.p90 <= 1.5s' -- python my_model.py
  worldtick-sim plan doctor.yaml --workers 4 --limit 'latency.p50 <= 800ms' --limit 'freezes <= 1'
  worldtick-sim plan --set model.preset=self-forcing --set model.batch_time=40ms`,
		Args: ownArgs(cobra.MaximumNArgs(1)),
		RunE: p.run,
	}
	flags := command.Flags()
	flags.StringArrayVar(&p.limits, "limit", nil, "an `expectation` for every player, such as 'latency.p90 <= 1.5s' (default: the file's)")
	flags.StringVar(&p.link, "link", "", "the players' `link`: "+strings.Join(new(scenario.Link).Presets(), ", ")+", or '{delay: 40ms, loss: 1%}'")
	flags.StringArrayVar(&p.set, "set", nil, "change a key of the scenario, as `KEY=VALUE`")
	flags.IntVar(&p.workers, "workers", 0, "plan for `N` replicas of the model (default: the file's, or 1)")
	flags.StringSliceVar(&p.policies, "policy", []string{"aligned", "eager", "rewind"}, "the input `policies` to try")
	flags.Float64SliceVar(&p.Margins, "margin", []float64{session.DefaultConfig().PlayoutMargin, 2, 0.5}, "the playout `margins` to try")
	flags.Lookup("margin").DefValue = "[1.1,2,0.5]"
	flags.StringVar(&p.headroom, "headroom", "2%", "take the model's steps as longer by this `percentage`")
	flags.IntVar(&p.Seeds, "seeds", 3, "the limits must hold with `N` seeds, which also vary when players arrive")
	flags.IntVar(&p.MaxPlayers, "max-players", 200, "try no more than `N` players")
	flags.IntVar(&p.Jobs, "jobs", runtime.NumCPU(), "how many scenarios run at once")
	flags.IntVar(&p.timing.Steps, "steps", 20, "how many of a worker's steps to time")
	flags.StringArrayVar(&p.timing.Inputs, "input", nil, "a worker's start input as `NAME=VALUE`; a file's value is its path")
	flags.StringVar(&p.out, "out", "plan", "the `folder` for "+planPage+" and "+planSettings)
	flags.BoolVar(&p.json, "json", false, "print the answer as one line of JSON")
	return command
}

func (p *planCommand) run(command *cobra.Command, args []string) error {
	paths, worker := splitWorker(command, args)
	if err := p.prepare(command, paths); err != nil {
		return cli.BadInput(err)
	}
	if worker != nil {
		if err := p.measure(command, worker.Command); err != nil {
			return err
		}
	}
	children := pool.New(p.Jobs)
	defer children.Close()
	p.Run = func(ctx context.Context, trial *scenario.Scenario) (*outcome.Result, error) {
		return children.Run(ctx, world.Job{Name: "plan", Scenario: trial})
	}
	told := map[string]bool{}
	p.Progress = func(players int, fidelity scenario.Fidelity) {
		if line := fmt.Sprintf("Trying %d at once, in %s fidelity", players, fidelity); !told[line] {
			told[line] = true
			fmt.Fprintln(command.ErrOrStderr(), line)
		}
	}
	answer, err := plan.Find(command.Context(), p.Question)
	if errors.As(err, new(*plan.BadQuestion)) || errors.As(err, new(*world.SetupError)) {
		return cli.BadInput(err)
	} else if err != nil {
		return err
	}
	return p.report(command, answer)
}

func (p *planCommand) prepare(command *cobra.Command, paths []string) (err error) {
	if p.Jobs < 1 || p.Seeds < 1 || p.Seeds > maxSweepSeeds || p.MaxPlayers < 1 || p.MaxPlayers > scenario.MaxClients || p.timing.Steps < 1 {
		return fmt.Errorf("--jobs and --steps must be positive, --seeds from 1 to %d, and --max-players from 1 to %d", maxSweepSeeds, scenario.MaxClients)
	}
	if p.Limits, err = scenario.ParseLimits(p.limits); err != nil {
		return err
	}
	var headroom scenario.Percent
	if err := headroom.UnmarshalText([]byte(p.headroom)); err != nil {
		return fmt.Errorf("--headroom: %w", err)
	}
	p.Headroom = headroom.Fraction()
	if p.Scenario, err = sweep.OnePlayer(); len(paths) > 0 {
		p.Scenario, err = scenario.Load(paths[0])
	}
	if err != nil {
		return err
	}
	if strings.ContainsAny(p.link, "{:") {
		p.set = slices.Insert(p.set, 0, "link="+p.link)
	} else if p.link != "" {
		p.set = slices.Insert(p.set, 0, "link.preset="+p.link)
	}
	if command.Flags().Changed("workers") {
		p.set = append(p.set, fmt.Sprint("server.workers=", p.workers))
	}
	if p.Scenario, err = p.Scenario.With(p.set); err != nil {
		return err
	}
	return errors.Join(p.readChoices(), p.checkFolder())
}

func (p *planCommand) readChoices() error {
	if len(p.policies) == 0 || len(p.Margins) == 0 {
		return errors.New("--policy and --margin each need at least one value")
	}
	for _, name := range p.policies {
		for _, margin := range p.Margins {
			s, err := p.Scenario.With([]string{"server.input_policy=" + name, fmt.Sprint("server.playout_margin=", margin)})
			if err != nil {
				return fmt.Errorf("--policy or --margin: %w", err)
			}
			if !slices.Contains(p.Policies, s.Server.InputPolicy) {
				p.Policies = append(p.Policies, s.Server.InputPolicy)
			}
		}
	}
	return nil
}

// checkFolder finds what would lose the plan, or someone's file, before the runs and not after.
func (p *planCommand) checkFolder() error {
	for _, name := range []string{planPage, planSettings} {
		path := filepath.Join(p.out, name)
		if text, err := os.ReadFile(path); err == nil && !bytes.Contains(text, []byte(plan.Signature)) {
			return fmt.Errorf("%s was not written by a plan; move it, or name another folder with --out", path)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("--out: %w", err)
		}
	}
	return nil
}

// measure times a worker as "worldtick doctor" does, and plans for a test picture with its figures.
func (p *planCommand) measure(command *cobra.Command, worker []string) error {
	d := &doctor.Doctor{Out: command.ErrOrStderr(), Clock: clock.New()}
	p.timing.Limits = host.DefaultLimits()
	log := slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	measured, err := d.Model(command.Context(), process.New(process.Options{Command: worker, Logger: log}), p.timing)
	if err != nil {
		return cli.BadInput(err)
	} else if measured == nil {
		return errors.New("the worker could not be timed")
	}
	if p.Scenario.Model = measured.Model; measured.Fidelity == scenario.Core {
		p.resize(command.ErrOrStderr())
	}
	if !d.Info.Rewinds {
		p.Policies = slices.DeleteFunc(p.Policies, func(policy input.Policy) bool { return policy == input.Rewind })
	}
	if len(p.Policies) == 0 {
		return cli.BadInput(errors.New("--policy: the model cannot rewind; try aligned or eager"))
	}
	p.MaxPlayers = min(p.MaxPlayers, max(d.Info.MaxRollouts, 1)*p.Scenario.Server.Workers)
	if slices.ContainsFunc(p.set, func(setting string) bool { return strings.HasPrefix(setting, "model.step_time=") }) {
		p.Scenario.Model.StepTimes = nil // or the measured times would stay for the first steps
	}
	p.Scenario, err = p.Scenario.With(p.set) // so that --set can change the measured model
	return err
}

// resize enlarges a picture that is too small for full fidelity, so that the link's loss and rate still count.
func (p *planCommand) resize(notes io.Writer) {
	size, least := p.Scenario.Model.Size, scenario.Default().Model.Size
	size.Width, size.Height = max(size.Width, least.Width), max(size.Height, least.Height)
	if !doctor.Streams(size) {
		p.Scenario.Fidelity = scenario.Core
		return
	}
	fmt.Fprintf(notes, "Planning with a picture of %v, since the test picture cannot be read at %v\n", size, p.Scenario.Model.Size)
	p.Scenario.Model.Size = size
}

func (p *planCommand) report(command *cobra.Command, answer *plan.Answer) error {
	write, notes := answer.WriteText, command.OutOrStdout()
	if p.json {
		write, notes = answer.WriteJSON, command.ErrOrStderr()
	}
	page, settings := filepath.Join(p.out, planPage), filepath.Join(p.out, planSettings)
	unsaved := errors.Join(os.MkdirAll(p.out, 0o755), saveResults(page, answer.WritePage))
	if answer.Best != nil {
		unsaved = errors.Join(unsaved, saveResults(settings, answer.WriteSettings))
	} else {
		_ = os.Remove(settings) // those of an earlier plan would pass for this one's
	}
	if err := errors.Join(write(command.OutOrStdout()), unsaved); err != nil {
		return err
	}
	if fmt.Fprintln(notes, "\nPlots:   ", page); answer.Best == nil {
		return cli.ErrReported
	}
	_, err := fmt.Fprintln(notes, "Settings: worldtick serve --config", settings)
	return err
}
