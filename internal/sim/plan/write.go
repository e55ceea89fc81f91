package plan

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/scenario"
)

// Signature is in each file that a plan writes, so that a later plan replaces only those.
const Signature = "Written by worldtick-sim plan"

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

var shownMetrics = []string{"latency.p50", "latency.p90", "freezes", "frozen", "model_busy"}

// Players is how many met the limits.
func (a *Answer) Players() int {
	if a.Best == nil {
		return 0
	}
	return a.Best.Players
}

func (a *Answer) headline() string {
	who := "One worker carries"
	if workers := a.Scenario.Server.Workers; workers > 1 {
		who = fmt.Sprint(workers, " workers carry")
	}
	if a.Best == nil {
		return "Not even one player stays within the limits."
	}
	return fmt.Sprintf("%s %s, with %v.", who, counted(a.Best.Players, "player"), a.Best.Setting)
}

// obstacle says what stops one more player.
func (a *Answer) obstacle() (sentences []string) {
	if a.Next == nil {
		return []string{fmt.Sprintf("The search stopped at %d: that is --max-players, or all that the model's max_rollouts allows.", a.MaxPlayers)}
	}
	_, reasons, _ := a.Next.Runs.Verdict()
	cause := "the model has time to spare, so the cause is the length of its chunks and steps, or the link's delay"
	switch {
	case a.Next.Fidelity == scenario.Full:
		cause = "it holds without the codec and the link's loss and rate, so those are the cause"
	case a.Next.worst("model_busy") > 0.95 && (a.Next.Policy != input.Rewind || slices.Contains(a.Next.Runs.Missed(), "fps")):
		cause = "the model has no time left"
	case a.Next.Players > a.Scenario.Server.Workers:
		cause = "players wait for each other's steps"
	}
	sentences = append(sentences, fmt.Sprintf("With %s, %s (model_busy %s):", counted(a.Next.Players, "player"), cause, a.Next.brief("model_busy")))
	for _, reason := range reasons {
		sentences = append(sentences, "  "+reason)
	}
	return sentences
}

func (a *Answer) limitTexts() (texts []string) {
	for _, limit := range a.limits {
		texts = append(texts, strings.TrimPrefix(limit.String(), crowd+"."))
	}
	return texts
}

// rows are a heading, the chosen setting as confirmed, and each policy's best.
func (a *Answer) rows() [][]string {
	rows := [][]string{slices.Concat([]string{"players", "input_policy", "playout_margin", "fidelity"}, shownMetrics, []string{"limits"})}
	for _, trial := range slices.Concat([]*Trial{a.Best}, a.Choices, []*Trial{a.Next}) {
		if trial == nil {
			continue
		}
		row := []string{fmt.Sprint(trial.Players), string(trial.Policy), fmt.Sprint(trial.Margin), string(trial.Fidelity)}
		for _, name := range shownMetrics {
			row = append(row, trial.brief(name))
		}
		if row = append(row, "met"); !trial.Passed() {
			row[len(row)-1] = "missed " + cmp.Or(strings.Join(trial.Runs.Missed(), " "), "video")
		}
		if !slices.ContainsFunc(rows, func(other []string) bool { return slices.Equal(other, row) }) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (a *Answer) notes() []string {
	m := &a.Scenario.Model
	steps := fmt.Sprintf("Steps of %v for %v of video", m.StepTime+m.StepJitter/2, m.FPS.Duration(int64(m.Frames)))
	if m.BatchTime != nil {
		steps += fmt.Sprintf(", and %v for each further player in a batch", *m.BatchTime)
	}
	notes := []string{
		"Limits: " + strings.Join(a.limitTexts(), "; ") + ".",
		fmt.Sprintf("%s, taken as %.3g%% longer. Figures are the worst player's, over %s.", steps, 100*a.Headroom, counted(a.Seeds, "seed")),
	}
	if a.Best != nil && a.Best.Policy == input.Rewind {
		notes = append(notes, "The rewind policy needs a model that can undo a step; --policy aligned,eager leaves it out.")
	}
	return append(notes, a.Scenario.Warnings()...)
}

// WriteText writes the answer for a terminal.
func (a *Answer) WriteText(w io.Writer) error {
	fmt.Fprintf(w, "%s\n%s\n\n", a.headline(), strings.Join(a.obstacle(), "\n"))
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range a.rows() {
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	fmt.Fprintf(aligned, "\n%s\n", strings.Join(a.notes(), "\n"))
	return aligned.Flush()
}

// WriteJSON writes the answer as one line, with durations in seconds.
func (a *Answer) WriteJSON(w io.Writer) error {
	answer := map[string]any{
		"version": 1, "players": a.Players(), "workers": a.Scenario.Server.Workers,
		"limits": a.limitTexts(), "one_more": strings.Join(a.obstacle(), "\n"),
	}
	if a.Best != nil {
		metrics := map[string]float64{}
		for _, name := range shownMetrics {
			if value := a.Best.worst(name); !math.IsNaN(value) {
				metrics[name] = value
			}
		}
		answer["input_policy"], answer["playout_margin"], answer["metrics"] = a.Best.Policy, a.Best.Margin, metrics
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer)
}

// WriteSettings writes a file for "worldtick serve --config". It needs a Best.
func (a *Answer) WriteSettings(w io.Writer) error {
	text := fmt.Sprintf("# %s, which replaces this file if it runs again.\n# Limits: %s\nversion: 1\nmax_sessions: %d\ninput_policy: %s\nplayout_margin: %v\n",
		Signature, strings.Join(a.limitTexts(), "; "), a.Best.Players, a.Best.Policy, a.Best.Margin)
	if workers := a.Scenario.Server.Workers; workers > 1 {
		text += fmt.Sprintf("workers: %d\n", workers)
	}
	_, err := io.WriteString(w, text)
	return err
}

// WritePage writes the answer with its plots, as a page that needs no other file.
func (a *Answer) WritePage(w io.Writer) error {
	var settings strings.Builder
	if a.Best != nil {
		_ = a.WriteSettings(&settings)
	}
	var figures []map[string]any
	for _, table := range a.figures {
		figures = append(figures, map[string]any{"Title": table.title, "SVG": table.Figure().HTML()})
	}
	rows := a.rows()
	return page.Execute(w, map[string]any{
		"Signature": Signature, "Headline": a.headline(), "Obstacle": a.obstacle(), "Head": rows[0], "Rows": rows[1:],
		"Notes": a.notes(), "Settings": settings.String(), "Figures": figures,
	})
}
