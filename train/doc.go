// Package train minimises the soft Bellman residual as a saddle-point problem.
//
// [Run] is the stage: it trains on a dataset and, with the same start and the
// same minibatches, on each of its replace-one neighbours. [Objective] is the
// mathematics that it works on, and [SolveModel] solves a known model.
package train
