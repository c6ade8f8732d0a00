package config

import (
	"errors"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"ballast/datasets"
)

// located is a value that names files. In a [Config] their paths are absolute,
// so that a saved run can be taken up from any working directory.
type located interface {
	value
	// relocate replaces each path by move(path).
	relocate(move func(string) string)
}

type path struct{ field *string }

func (v path) set(node *yaml.Node) error { return text(v).set(node) }

func (v path) get() any { return text(v).get() }

func (v path) relocate(move func(string) string) {
	if *v.field != "" {
		*v.field = move(*v.field)
	}
}

// modelPath is a path, or the name of a built-in model.
type modelPath struct{ path }

func (v modelPath) relocate(move func(string) string) {
	if datasets.IsBuiltinModel(*v.field) {
		return
	}
	// A file that has a built-in's name must go on reading as a path.
	if v.path.relocate(move); datasets.IsBuiltinModel(*v.field) {
		*v.field = "./" + *v.field
	}
}

// paths lists files, folders and globs.
type paths struct{ field *[]string }

func (v paths) set(node *yaml.Node) error {
	if names(v).set(node) != nil {
		return errors.New(`a path or a list of paths, such as ["logs/*.csv"]`)
	}
	return nil
}

func (v paths) get() any { return names(v).get() }

func (v paths) relocate(move func(string) string) {
	// Copies of the Config share the old slice.
	*v.field = slices.Clone(*v.field)
	for i, p := range *v.field {
		(*v.field)[i] = move(p)
	}
}

// from makes paths absolute, reading them from the absolute folder base.
func from(base string) func(string) string {
	return func(p string) string {
		if filepath.IsAbs(p) {
			return filepath.Clean(p)
		}
		return filepath.Join(base, p)
	}
}

// inside makes the paths within dir relative to it, so that they move with it.
func inside(dir string) func(string) string {
	return func(p string) string {
		if relative, err := filepath.Rel(dir, p); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
		return p
	}
}
