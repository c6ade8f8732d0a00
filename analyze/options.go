package analyze

import (
	"ballast/datasets"
)

// Options configure the analysis. Start from [DefaultOptions].
type Options struct {
	// Truth is the path or built-in name of a known model, which adds the
	// true_* quantities. Empty means that there is none.
	Truth string
	// Policy is the policy that is evaluated: "soft" or "greedy".
	Policy string
	// Discount applies to policy values, and may be 1. Nil means the discount
	// of training.
	Discount *float64
	// CVar is the constant C_var, which Theorem 3 leaves open.
	CVar float64

	// Progress, if set, is told how much of the work is done.
	Progress func(done, total int64) `json:"-"`
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options { return Options{Policy: "soft", CVar: 1} }

// Validate returns a [datasets.InputError] for the first option out of range.
func (o Options) Validate() error {
	switch {
	case o.Policy != "soft" && o.Policy != "greedy":
		return datasets.BadSetting("analyze.policy", o.Policy, "soft or greedy")
	case o.Discount != nil && !(*o.Discount >= 0 && *o.Discount <= 1):
		return datasets.BadSetting("analyze.discount", *o.Discount, "auto or a number in [0, 1]")
	case !(o.CVar > 0) || !finite(o.CVar):
		return datasets.BadSetting("analyze.c_var", o.CVar, "a positive number")
	}
	return nil
}
