package report

import (
	"math"

	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

// errorParts are the parts of the error. The key is as in Diagnosis.Dominant.
var errorParts = []struct{ key, name, label, answer string }{
	{"optimisation", "optimization_error", "Optimisation (training stops short)", "Training"},
	{"sampling", "sampling_error", "Sampling (the log is finite)", "The data"},
	{"approximation", "approximation_error", "Approximation (the model’s form)", "The model"},
}

func (r run) diagnosisFinding() page.Finding {
	f := page.Finding{Question: "What limits accuracy?", Answer: "Cannot be told"}
	allSeen := true
	for _, p := range errorParts {
		part := page.Part{Label: p.label, Value: "not known"}
		value, seen := r.value(p.name)
		if seen {
			part.Value = r.estimate(p.name)
		}
		// Bars would invite a comparison that the analysis declined to make.
		if r.Diagnosis.Dominant != "" {
			part.Length = value
		}
		if p.key == r.Diagnosis.Dominant {
			f.Answer, part.Value = p.answer, "*{"+part.Value+"}"
		}
		f.Parts, allSeen = append(f.Parts, part), allSeen && seen
	}
	switch {
	case r.Diagnosis.Dominant == "":
	case allSeen:
		f.Qualifier = typeset.Label(r.Diagnosis.Dominant) + " is the largest part of the error"
	default:
		f.Qualifier = typeset.Label(r.Diagnosis.Dominant) + " is the largest known part; an unknown one may be larger"
	}
	f.Text = sentences(typeset.Prose(r.Diagnosis.Advice), r.dataNeeded())
	return f
}

// dataNeeded says how much data the target error asks for, or why that is unknown.
func (r run) dataNeeded() string {
	target := "the target error" + when(r.has("target_error"), " of "+r.estimate("target_error"))
	needed, ok := r.value("n_needed")
	if !ok {
		return when(r.note("n_needed") != "", "No amount of data is given for "+target+". "+r.note("n_needed"))
	}
	count := func(n float64) string { return typeset.Rounded(math.Ceil(n), 2) }
	low, high, bounded := r.interval("n_needed")
	return "Reaching " + target + " takes *{about " + count(needed) + " training transitions}" +
		when(bounded, " ("+count(low)+" to "+count(high)+")") + "; this run had " + typeset.Count(r.N) + "."
}
