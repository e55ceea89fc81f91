package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/sim/sweep"
)

func (p *planner) newTable(across, lines sweep.Axis) *sweep.Table {
	table := &sweep.Table{Sweep: &sweep.Sweep{Axes: []sweep.Axis{across, lines}, Seeds: p.Seeds}}
	names := []string{"latency.p50", "latency.p90", "model_busy", "frozen", "fps", "presses_unseen"}
	table.Columns, _ = sweep.Columns(p.base, names, nil)
	for _, limit := range p.base.Expect {
		if c := (sweep.Column{Subject: limit.Subject, Metric: limit.Metric}); !slices.Contains(table.Columns, c) {
			table.Columns = append(table.Columns, c)
		}
	}
	return table
}

func addRow(table *sweep.Table, trial *Trial, values ...string) {
	table.Points = append(table.Points, sweep.Point{Values: values, Scenario: trial.scenario})
	table.Results = append(table.Results, trial.Runs)
}

func (p *planner) policyAxis() sweep.Axis {
	axis := sweep.Axis{Key: "input_policy"}
	for _, policy := range p.Policies {
		axis.Values = append(axis.Values, string(policy))
	}
	return axis
}

// byPlayers has a line for each policy at its best margin, up to a number of players.
func (p *planner) byPlayers(shown *Trial, choices []*Trial, last int) titledTable {
	counts := []int{shown.Players, last}
	for i := range plotted - len(counts) {
		counts = append(counts, 1+i*last/(plotted-2))
	}
	slices.Sort(counts)
	counts = slices.Compact(counts)
	across := sweep.Axis{Key: "players"}
	for _, players := range counts {
		across.Values = append(across.Values, strconv.Itoa(players))
	}
	table := p.newTable(across, p.policyAxis())
	for _, choice := range choices {
		for i, players := range counts {
			addRow(table, p.try(attempt{players, choice.Setting, scenario.Core}), across.Values[i], string(choice.Policy))
		}
	}
	return titledTable{"More players, with each policy at its best margin", table}
}

func (p *planner) byMargin(players int) titledTable {
	margins := slices.Sorted(slices.Values(p.Margins))
	across := sweep.Axis{Key: "playout_margin"}
	for _, margin := range margins {
		across.Values = append(across.Values, fmt.Sprint(margin))
	}
	table := p.newTable(across, p.policyAxis())
	for _, policy := range p.Policies {
		for i, margin := range margins {
			addRow(table, p.try(attempt{players, Setting{policy, margin}, scenario.Core}), across.Values[i], string(policy))
		}
	}
	return titledTable{"Margins, with " + counted(players, "player"), table}
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
