package sgda

import (
	"slices"

	"ballast/train/internal/class"
	"ballast/train/internal/kernel"
)

// soloNetwork runs a chunk of rows through a network as matrix products.
type soloNetwork struct {
	*class.Network
	kernels *kernel.Set
	layers  []soloLayer
	zeros   kernel.Matrix
	pending bool // the layers' updated weights hold changes
	// handedOver says that the updated weights hold the changes alone, for Adam.
	handedOver bool
}

// soloLayer keeps its weights as [input][output], with the biases as a last row
// that meets a column of ones in the inputs. Rows are padded with zeros.
type soloLayer struct {
	class.Layer
	columns          int // outputs, padded
	weights, updated kernel.Matrix
	transposed       kernel.Matrix // [output][input], to carry changes downwards
	inputs           kernel.Matrix
	// outputs are the next layer's inputs. Changes are those of the sums before
	// tanh; in the last layer they take the outputs' place.
	outputs, changes kernel.Matrix
}

// newMatrix leaves room for the column of ones, which also keeps a power-of-two
// width from mapping every row to the same cache sets.
func newMatrix(rows, columns int) kernel.Matrix {
	stride := kernel.Pad(columns + 1)
	return kernel.Matrix{Data: make([]float64, rows*stride), Stride: stride}
}

func newSoloNetwork(network *class.Network, start []float64, rows int, kernels *kernel.Set) *soloNetwork {
	n := &soloNetwork{Network: network, kernels: kernels}
	inputs, widest := newMatrix(rows, network.Encoder.Width()), 0
	for i, layout := range network.Layers {
		layer := soloLayer{
			Layer: layout, columns: kernel.Pad(layout.Out), inputs: inputs, outputs: newMatrix(rows, layout.Out),
			weights: newMatrix(layout.In+1, layout.Out), updated: newMatrix(layout.In+1, layout.Out),
		}
		layer.changes = layer.outputs
		if i < len(network.Layers)-1 {
			layer.changes = newMatrix(rows, layout.Out)
		}
		if i > 0 {
			layer.transposed = newMatrix(layout.Out, layout.In)
		}
		layer.eachParameter(func(index int, weight *float64) { *weight = start[index] })
		n.layers, inputs, widest = append(n.layers, layer), layer.outputs, max(widest, layer.columns)
	}
	n.zeros = kernel.Matrix{Data: make([]float64, widest)}
	n.transpose()
	return n
}

func (l *soloLayer) eachParameter(visit func(index int, weight *float64)) {
	for out := range l.Out {
		for in := range l.In {
			visit(l.Weights+out*l.In+in, &l.weights.Data[in*l.weights.Stride+out])
		}
		visit(l.Biases+out, &l.weights.Data[l.In*l.weights.Stride+out])
	}
}

func (n *soloNetwork) forward(states []class.State) kernel.Matrix {
	rows := len(states)
	for i, state := range states {
		n.Encoder.Encode(state, n.layers[0].inputs.From(i, 0).Data)
	}
	for i := range n.layers {
		l := &n.layers[i]
		if i > 0 {
			n.kernels.Tanh(l.inputs.Data[:rows*l.inputs.Stride])
		}
		for row := range rows {
			l.inputs.Data[row*l.inputs.Stride+l.In] = 1
		}
		n.kernels.Product(l.outputs, l.weights.From(l.In, 0).Repeated(), l.inputs.Factor(), l.weights, rows, l.columns, l.In)
	}
	return n.scaleOutputs(rows)
}

func (n *soloNetwork) scaleOutputs(rows int) kernel.Matrix {
	outputs := n.layers[len(n.layers)-1].outputs
	for i := range rows * outputs.Stride {
		outputs.Data[i] *= n.Scale
	}
	return outputs
}

func (n *soloNetwork) backward(states []class.State) {
	rows := len(states)
	n.scaleOutputs(rows)
	for i := range slices.Backward(n.layers) {
		l := &n.layers[i]
		start := l.weights
		if n.pending || n.handedOver {
			start = l.updated
		}
		n.kernels.Product(l.updated, start, l.inputs.Transposed(), l.changes, l.In+1, l.columns, rows)
		if i > 0 {
			below := &n.layers[i-1]
			n.kernels.Product(below.changes, n.zeros, l.changes.Factor(), l.transposed, rows, below.columns, l.Out)
			n.kernels.TanhSlope(below.changes.Data[:rows*below.changes.Stride], below.outputs.Data)
		}
	}
	n.pending = true
}

func (n *soloNetwork) commit() {
	if n.handedOver {
		n.transpose()
		return
	}
	if !n.pending {
		return
	}
	for i := range n.layers {
		l := &n.layers[i]
		l.weights, l.updated = l.updated, l.weights
	}
	n.pending = false
	n.transpose()
}

func (n *soloNetwork) transpose() {
	for i := 1; i < len(n.layers); i++ {
		l := &n.layers[i]
		to, stride := l.transposed.Data, l.transposed.Stride
		for in := range l.In {
			for out, weight := range l.weights.From(in, 0).Data[:l.Out] {
				to[out*stride+in] = weight
			}
		}
	}
}

func (n *soloNetwork) parameters() []float64 {
	p := make([]float64, n.Size())
	for i := range n.layers {
		n.layers[i].eachParameter(func(index int, weight *float64) { p[index] = *weight })
	}
	return p
}
