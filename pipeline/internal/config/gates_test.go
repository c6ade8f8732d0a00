package config

import (
	"strings"
	"testing"
)

func TestGatesAreSetAndRemovedByBranch(t *testing.T) {
	c := Default()
	for _, step := range [][2]string{
		{"gates={heldout_msbe: {max: 0.01}, policy_improvement: {low: {min: 0}}, warnings: [not-converged]}",
			"{heldout_msbe: {max: 0.01}, policy_improvement: {low: {min: 0}}, warnings: [not-converged]}"},
		{"gates.policy_improvement.low=", "{heldout_msbe: {max: 0.01}, warnings: [not-converged]}"},
		{"gates.warnings=[]", "{heldout_msbe: {max: 0.01}}"},
		{"gates.heldout_msbe.min=-1", "{heldout_msbe: {max: 0.01, min: -1}}"},
		{"gates.heldout_msbe={high: {max: 2}}", "{heldout_msbe: {high: {max: 2}}}"},
		{"gates={L: {max: 1}}", "{L: {max: 1}}"},
		{"gates=", "{}"},
	} {
		earlier := c.Clone()
		was := earlier.Settings(gatesKey)[gatesKey]
		if err := c.Set(step[0]); err != nil || c.Settings(gatesKey)[gatesKey] != step[1] || earlier.Settings(gatesKey)[gatesKey] != was {
			t.Errorf("%s: %v, %v", step[0], err, c.Settings(gatesKey))
		}
	}
}

func TestGatesThatCouldNeverFailAreRefused(t *testing.T) {
	for assignment, says := range map[string]string{
		"gates.warnings=[not-converge]": "did you mean not-converged?",
		"gates.warnings=short-run":      "not-converged",
		"gates.warning=[not-converged]": "no min or max",
		"gates.stability=0.1":           "no min or max",
		"gates={stability: {}}":         "no min or max",
		"gates={stability: }":           "no min or max",
		"gates={stability: {max: }}":    "finite number",
		"gates.stability.max=.nan":      "finite number",
		"gates.stability.maximum=1":     "unknown key",
		"gates={x: {max: 1, max: 2}}":   "set twice",
		"gates={x.max: 1, x: {min: 0}}": "would replace",
	} {
		if err := Default().Set(assignment); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", assignment, err)
		}
	}
}
