// Package analyze turns coupled trainings into estimates with intervals, and
// evaluates the bounds of "Statistical Complexity of Soft Bellman Residual
// Minimization" beside them.
package analyze
