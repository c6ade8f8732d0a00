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

// Missing returns a quantity that cannot be had, with the reason.
func (k Kind) Missing(why string) Quantity { return Quantity{Kind: k, Note: why} }

// Of returns a quantity with no interval, which is missing unless finite.
func (k Kind) Of(value float64, note string) Quantity {
	if !finite(value) {
		return k.Missing("The value is beyond the range of floating-point numbers.")
	}
	return Quantity{Value: &value, Kind: k, Note: note}
}

// Estimated returns an estimate, which is missing unless its interval is finite.
func Estimated(value, low, high float64, note string) Quantity {
	if !finite(value) || !finite(low) || !finite(high) {
		return Estimate.Missing("The interval is unbounded.")
	}
	return Quantity{Value: &value, Low: &low, High: &high, Kind: Estimate, Note: note}
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
