package kernel

import "math"

// Portable runs on every processor, and defines what each kernel does.
var Portable = Set{
	Name: "portable", Exp: exp, Log: log, Tanh: tanh, TanhSlope: tanhSlope, Product: product,
	Shift: shift, Total: sumWeights, Changes: evaluateChanges, Scatter: scatter,
}

func exp(x []float64) {
	for i, value := range x {
		if x[i] = 1; value != 0 { // the largest of each row is 0
			x[i] = math.Exp(max(value, expFloor))
		}
	}
}

func log(dst, x []float64) {
	for i, value := range x {
		dst[i] = math.Log(value)
	}
}

func tanh(x []float64) {
	for i, value := range x {
		x[i] = math.Tanh(value)
	}
}

func tanhSlope(slope, h []float64) {
	for i := range slope {
		slope[i] *= 1 - h[i]*h[i]
	}
}

func product(c, start Matrix, a Factor, b Matrix, rows, columns, depth int) {
	for i := range rows {
		for j := 0; j < columns; j += Width {
			from := (*[Width]float64)(start.Data[i*start.Stride+j:])
			s0, s1, s2, s3 := from[0], from[1], from[2], from[3]
			for k, left, right := 0, i*a.RowStride, j; k < depth; k, left, right = k+1, left+a.ColumnStride, right+b.Stride {
				x, y := a.Data[left], b.Data[right:right+Width:right+Width]
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
			}
			*(*[Width]float64)(c.Data[i*c.Stride+j:]) = [Width]float64{s0, s1, s2, s3}
		}
	}
}

func shift(weights, top, q []Vector, rows []Row, scale float64) {
	for i, row := range rows {
		choices, largest := q[row.Next:row.Next+row.Choices], &top[i]
		*largest = Vector{}
		if len(choices) > 0 {
			*largest = choices[0]
		}
		for a := 1; a < len(choices); a++ {
			for lane := range Lanes {
				largest[lane] = max(largest[lane], choices[a][lane])
			}
		}
		for a := range choices {
			for lane := range Lanes {
				weights[a][lane] = (choices[a][lane] - largest[lane]) * scale
			}
		}
		weights = weights[row.Choices:]
	}
}

func sumWeights(total, weights []Vector, rows []Row) {
	for i, row := range rows {
		sum := Vector{1, 1, 1, 1, 1, 1, 1, 1}
		if row.Choices > 0 {
			sum = weights[0]
		}
		for a := int32(1); a < row.Choices; a++ {
			for lane := range Lanes {
				sum[lane] += weights[a][lane]
			}
		}
		total[i], weights = sum, weights[row.Choices:]
	}
}

func evaluateChanges(changes []Change, q, zeta, top, total, logTotal []Vector, rows []Row, loss *Loss) {
	for i, row := range rows {
		change, taken, guess := &changes[i], &q[row.Q], &zeta[row.Zeta]
		for lane := range Lanes {
			value := top[i][lane] + loss.Temperature*logTotal[i][lane]
			td := row.Reward + loss.Discount*value - taken[lane]
			miss := row.MissReward + loss.Discount*value - loss.ZetaWeight*guess[lane]
			change.Q[lane] = loss.QStep * td
			change.Next[lane] = loss.NextStep * (td - miss) / total[i][lane]
			change.Zeta[lane] = loss.ZetaStep * miss
		}
	}
}

func scatter(q, zeta, weights []Vector, changes []Change, rows []Row) {
	for i, row := range rows {
		change, taken, guess := &changes[i], &q[row.Q], &zeta[row.Zeta]
		for lane := range Lanes {
			taken[lane] += change.Q[lane]
			guess[lane] += change.Zeta[lane]
		}
		for a := range row.Choices {
			next, weight := &q[row.Next+a], &weights[a]
			for lane := range Lanes {
				next[lane] += change.Next[lane] * weight[lane]
			}
		}
		weights = weights[row.Choices:]
	}
}
