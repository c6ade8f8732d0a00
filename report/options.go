package report

import (
	"fmt"
	"unicode/utf8"

	"ballast/datasets"
)

const (
	defaultTitle = "Ballast report"
	longestTitle = 200
)

// Options configure the report. Start from [DefaultOptions].
type Options struct {
	// Title heads the first page, and may have up to 200 characters. Empty
	// means the default.
	Title string

	// Progress, if set, is told how much of the work is done. Calls never
	// overlap.
	Progress func(done, total int64) `json:"-"`
}

// DefaultOptions returns the documented defaults.
func DefaultOptions() Options { return Options{Title: defaultTitle} }

// Validate returns a [datasets.InputError] for the first option out of range.
func (o Options) Validate() error {
	if length := utf8.RuneCountInString(o.Title); length > longestTitle {
		return datasets.BadSetting("report.title", fmt.Sprintf("%d characters long", length),
			fmt.Sprintf("a text of at most %d characters", longestTitle))
	}
	return nil
}
