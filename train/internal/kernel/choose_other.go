//go:build !amd64 || purego

package kernel

// Best returns the fastest set that this processor runs.
func Best() *Set { return &Portable }
