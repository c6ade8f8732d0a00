package train

import (
	"context"

	"ballast/train/internal/brm"
)

// Influence predicts, to first order, how the saddle point moves when rows are
// removed or added. It is safe for concurrent use.
type Influence struct{ inner *brm.Influence }

// Effect is the size of a move. Over more than 64 parameters, each norm comes
// from random probes and is good to about a tenth.
type Effect struct {
	// Distance is ‖Δw‖ + ‖Δv‖.
	Distance float64
	// Advantage is the root mean square change of Q(s,a) − mean_a Q(s,a) over the
	// training states and their allowed actions.
	Advantage float64
	// Whitened has squared length Δwᵀ∇²Φ_D·Δw. It is nil for a table too large
	// for a dense Hessian.
	Whitened []float64
}

// Influence prepares the predictions at the result of [Risk.Minimize].
func (r *Risk) Influence(ctx context.Context, optimum Point) (*Influence, error) {
	inner, err := r.inner.Influence(ctx, brm.Point(optimum))
	if err != nil {
		return nil, err
	}
	return &Influence{inner}, nil
}

// Of returns the effect of removing some table rows and adding others. Each, if
// not nil, is given the effect of every removed row alone, valid during the call.
func (f *Influence) Of(removed, added []int32, each func(i int, alone Effect)) Effect {
	if each == nil {
		return Effect(f.inner.Of(removed, added, nil))
	}
	return Effect(f.inner.Of(removed, added, func(i int, alone brm.Effect) { each(i, Effect(alone)) }))
}
