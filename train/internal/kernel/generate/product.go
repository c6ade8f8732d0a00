package main

import (
	"fmt"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A tile of 6 rows by 2 registers fills 12 of the 16 registers with sums, and
// needs 8 loads for 12 multiply-adds.
const maxTileRows = 6

// The layout of kernel.tiling. Strides are in bytes.
const (
	tilingC = 8 * iota
	tilingStart
	tilingA
	tilingB
	tilingCStride
	tilingStartStride
	tilingARowStride
	tilingAColumnStride
	tilingBStride
	tilingDepth
	tilingRowTiles
	tilingColumnTiles
)

func products() {
	for rows := 1; rows <= maxTileRows; rows++ {
		for registers := 1; registers <= 2; registers++ {
			tiles(rows, registers)
		}
	}
}

// tiles writes the function that covers a grid with tiles of one shape.
func tiles(rows, registers int) {
	function(fmt.Sprintf("tiles%dx%d", rows, 4*registers), "func(tiling *int)")
	tiling := argument("tiling")
	// The walk along the grid is kept in memory, for want of registers.
	column, rowTiles := x86.AllocLocal(8), x86.AllocLocal(8)
	aRowStride, aColumnStride, bStride := copyOf(at(tiling, tilingARowStride)), copyOf(at(tiling, tilingAColumnStride)), copyOf(at(tiling, tilingBStride))
	x86.MOVQ(operand.U32(0), column)
	repeat(copyOf(at(tiling, tilingColumnTiles)), 1, func() {
		a, c, start := copyOf(at(tiling, tilingA)), copyOf(at(tiling, tilingC)), copyOf(at(tiling, tilingStart))
		x86.ADDQ(column, c)
		x86.ADDQ(column, start)
		x86.MOVQ(copyOf(at(tiling, tilingRowTiles)), rowTiles)
		nextTile := newLabel("tile")
		x86.Label(nextTile)

		sums := make([]group, rows)
		for i := range sums {
			for j := range registers {
				sums[i] = append(sums[i], load(at(start, j*registerBytes)))
			}
			x86.ADDQ(at(tiling, tilingStartStride), start)
		}

		// One pointer reaches three rows of a.
		var left []reg.Register
		for i := range rows {
			if i%3 == 0 {
				left = append(left, copyOf(a))
			}
			x86.ADDQ(aRowStride, a)
		}
		b := copyOf(at(tiling, tilingB))
		x86.ADDQ(column, b)
		depth := copyOf(at(tiling, tilingDepth))
		for _, size := range []int{4, 1} {
			repeat(depth, size, func() {
				for range size {
					multiplyAdd(sums, left, aRowStride, b)
					x86.ADDQ(bStride, b)
					for _, pointer := range left {
						x86.ADDQ(aColumnStride, pointer)
					}
				}
			})
		}

		for _, row := range sums {
			for j, sum := range row {
				x86.VMOVUPD(sum, at(c, j*registerBytes))
			}
			x86.ADDQ(at(tiling, tilingCStride), c)
		}
		x86.DECQ(rowTiles)
		x86.JNZ(operand.LabelRef(nextTile))
		x86.ADDQ(operand.U8(registers*registerBytes), column)
	})
	finish()
}

// multiplyAdd adds one column of a times one row of b to the sums.
func multiplyAdd(sums []group, left []reg.Register, rowStride, b reg.Register) {
	var right group
	for j := range sums[0] {
		right = append(right, load(at(b, j*registerBytes)))
	}
	for i, row := range sums {
		element := operand.Mem{Base: left[i/3]}
		if i%3 > 0 {
			element.Index, element.Scale = rowStride, uint8(i%3)
		}
		x := broadcast(element)
		for j, sum := range row {
			x86.VFMADD231PD(right[j], x, sum)
		}
	}
}
