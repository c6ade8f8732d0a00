package sgda

import (
	"ballast/datasets"
	"ballast/train/internal/brm"
	"ballast/train/internal/class"
	"ballast/train/internal/kernel"
)

// newLaneClass returns c as Q, which is also evaluated at the next states, or,
// given q, as ζ. A linear ζ borrows Q's inputs where their classes are the same.
func newLaneClass(o *brm.Objective, c class.Class, q laneClass, kernels *kernel.Set) laneClass {
	isQ := q == nil
	if table, ok := c.(*class.Tabular); ok {
		return newLaneTable(o, table, isQ, kernels)
	}
	l := &laneLinear{table: o.Table, class: c, isQ: isQ, kernels: kernels, identity: make([]int32, c.Size())}
	_, l.width = c.Head()
	for i := range l.identity {
		l.identity[i] = int32(i)
	}
	if q, ok := q.(*laneLinear); ok && q.class == c {
		l.lender = q
	}
	return l
}

// laneTable keeps only the allowed pairs, a state's side by side, so that the
// kernels need no mask. The table is its own output and its own sink: a step
// touches nothing but the pairs in the batch.
type laneTable struct {
	table *datasets.Table
	isQ   bool
	slot  []int32
	first []int32 // of each state, and the number of slots at the end

	kernels *kernel.Set
	touched []int32 // slots of this batch, if the table is too large for the cache
}

func newLaneTable(o *brm.Objective, c *class.Tabular, isQ bool, kernels *kernel.Set) *laneTable {
	t := &laneTable{kernels: kernels, table: o.Table, isQ: isQ, slot: make([]int32, c.Size()), first: make([]int32, c.States+1)}
	count := int32(0)
	for pair := range t.slot {
		t.slot[pair] = -1
		if o.Mask.AllowsPair(pair) {
			t.slot[pair] = count
			count++
		}
		t.first[pair/c.Actions+1] = count
	}
	return t
}

func (t *laneTable) slots() ([]int32, int) { return t.slot, int(t.first[len(t.first)-1]) }

func (t *laneTable) gather(r *laneRows) {
	state, action, actions := t.table.State, t.table.Action, len(t.table.Actions)
	for i, e := range r.entries {
		row, slot := &r.rows[i], t.slot[int(state[e.row])*actions+int(action[e.row])]
		if !t.isQ {
			row.Zeta = slot
			continue
		}
		row.Q = slot
		if row.Choices > 0 {
			next := t.table.NextState[e.row]
			row.Next, row.Choices = t.first[next], t.first[next+1]-t.first[next]
		}
	}
	t.touched = t.touched[:0]
	if _, count := t.slots(); count <= cachedNumbers/kernel.Lanes {
		return
	}
	for _, row := range r.rows {
		if !t.isQ {
			t.touched = append(t.touched, row.Zeta)
			continue
		}
		t.touched = append(t.touched, row.Q)
		for a := range row.Choices {
			t.touched = append(t.touched, row.Next+a)
		}
	}
}

func (t *laneTable) prefetch(p []kernel.Vector) { kernel.Prefetch(t.kernels, p, 1, t.touched) }

func (t *laneTable) forward(p []kernel.Vector) []kernel.Vector { return p }
func (t *laneTable) sink(p []kernel.Vector) []kernel.Vector    { return p }
func (t *laneTable) backward([]kernel.Vector)                  {}

// laneLinear multiplies a batch's inputs by the weights, with the lanes as the
// columns of the product. Its outputs are one vector for each row's action, then
// for Q one for each action at each next state.
type laneLinear struct {
	table    *datasets.Table
	class    class.Class
	isQ      bool
	kernels  *kernel.Set
	width    int
	identity []int32
	lender   *laneLinear

	here, next []float64
	outputs    []kernel.Vector
	parts      []lanePart
}

// lanePart is one product: rows of inputs times one block of weights.
type lanePart struct {
	inputs, outputs kernel.Matrix
	rows, block     int
}

var noStart = kernel.Matrix{Data: make([]float64, kernel.Lanes)}

func (l *laneLinear) slots() ([]int32, int) { return l.identity, len(l.identity) }

func (l *laneLinear) gather(r *laneRows) {
	count, actions := len(r.rows), len(l.table.Actions)
	place := count
	for i := range r.rows {
		row := &r.rows[i]
		if !l.isQ {
			row.Zeta = int32(i)
			continue
		}
		row.Q, row.Next = int32(i), int32(place)
		place += int(row.Choices)
	}
	l.outputs, l.parts = resized(l.outputs, place), l.parts[:0]
	if l.lender != nil {
		l.here = l.lender.here
	} else {
		l.gatherInputs(r)
	}
	add := func(inputs []float64, rows, block, firstOutput, outputStep int) {
		if rows > 0 {
			outputs := kernel.Matrix{Data: kernel.Flat(l.outputs[firstOutput:]), Stride: outputStep * kernel.Lanes}
			l.parts = append(l.parts, lanePart{kernel.Matrix{Data: inputs, Stride: l.width}, outputs, rows, block})
		}
	}
	nextRows := (place - count) / actions
	if _, shared := l.class.(*class.Shared); shared {
		add(l.here, count, 0, 0, 1)
		add(l.next, nextRows*actions, 0, count, 1)
		return
	}
	start := 0
	for a, end := range r.actionEnds {
		add(l.here[start*l.width:], end-start, a, start, 1)
		add(l.next, nextRows, a, count+a, actions)
		start = end
	}
}

func (l *laneLinear) gatherInputs(r *laneRows) {
	next := r.next
	if !l.isQ {
		next = nil
	}
	switch c := l.class.(type) {
	case *class.Shared:
		l.here, l.next = l.here[:0], l.next[:0]
		for _, e := range r.entries {
			l.here = append(l.here, c.At(l.table.State[e.row], int(l.table.Action[e.row]))...)
		}
		for _, row := range next {
			size := c.Actions * c.Width
			l.next = append(l.next, c.Features[int(l.table.NextState[row])*size:][:size]...)
		}
	case *class.PerAction:
		l.here, l.next = resized(l.here, len(r.entries)*l.width), resized(l.next, len(next)*l.width)
		for i, e := range r.entries {
			l.encode(c, class.At(l.table, e.row), l.here[i*l.width:])
		}
		for i, row := range next {
			l.encode(c, class.After(l.table, row), l.next[i*l.width:])
		}
	}
}

func (l *laneLinear) encode(c *class.PerAction, state class.State, x []float64) {
	x[l.width-1] = 1 // the constant; without one, Encode overwrites it
	c.Encoder.Encode(state, x)
}

func (l *laneLinear) prefetch([]kernel.Vector) {}

func (l *laneLinear) weights(p []kernel.Vector, block int) kernel.Matrix {
	return kernel.Matrix{Data: kernel.Flat(p[block*l.width:]), Stride: kernel.Lanes}
}

func (l *laneLinear) forward(p []kernel.Vector) []kernel.Vector {
	for i := range l.parts {
		part := &l.parts[i]
		l.kernels.Product(part.outputs, noStart, part.inputs.Factor(), l.weights(p, part.block), part.rows, kernel.Lanes, l.width)
	}
	return l.outputs
}

func (l *laneLinear) sink([]kernel.Vector) []kernel.Vector {
	clear(l.outputs)
	return l.outputs
}

func (l *laneLinear) backward(p []kernel.Vector) {
	for i := range l.parts {
		part := &l.parts[i]
		weights := l.weights(p, part.block)
		l.kernels.Product(weights, weights, part.inputs.Transposed(), part.outputs, l.width, kernel.Lanes, part.rows)
	}
}
