package analyze

import "math"

// Kind tells the reader what a number is worth.
type Kind string

// The kinds of quantity.
const (
	Exact       Kind = "exact"       // computed
	Estimate    Kind = "estimate"    // measured, with an interval
	Certificate Kind = "certificate" // holds with the stated probability at this n
	Paper       Kind = "paper"       // a theorem's formula on estimated constants
)

// Quantity is one reported number. Value is nil when the number cannot be had,
// and Note then says why. An estimate has Low and High: a 95% interval, unless
// Note says otherwise.
type Quantity struct {
	Value *float64 `json:"value"`
	Low   *float64 `json:"low,omitempty"`
	High  *float64 `json:"high,omitempty"`
	Kind  Kind     `json:"kind"`
	Note  string   `json:"note"`
}

func missing(kind Kind, why string) Quantity { return Quantity{Kind: kind, Note: why} }

func number(kind Kind, value float64, note string) Quantity {
	if !finite(value) {
		return missing(kind, "The value is beyond the range of floating-point numbers.")
	}
	return Quantity{Value: &value, Kind: kind, Note: note}
}

func estimate(value, low, high float64, note string) Quantity {
	if !finite(value) || !finite(low) || !finite(high) {
		return missing(Estimate, "The interval is unbounded.")
	}
	return Quantity{Value: &value, Low: &low, High: &high, Kind: Estimate, Note: note}
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
