// Package record keeps a stage's output together with the account of how it was
// made: it builds in a work folder, checksums, publishes, and tells whether what
// is published still answers to a recipe. It knows nothing of any one stage.
package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ballast/datasets"
)

const (
	manifestFile   = "manifest.json"
	manifestFormat = 1
)

// Manifest is the content of a stage's manifest.json.
type Manifest struct {
	Format   int    `json:"format"`
	RecipeID string `json:"recipe_id"`
	Recipe   Recipe `json:"recipe"`
	// Checksums lists every file of the stage, by its path with slashes.
	Checksums map[string]string `json:"checksums"`
	Timings   Timings           `json:"timings"`
}

// Timings say when a stage was built, and how long that took.
type Timings struct {
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
}

var errDamagedManifest = errors.New("its manifest is damaged")

func readManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, manifestFile)
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// A newer format may not fit the type, but still gives its number.
	m := new(Manifest)
	err = json.Unmarshal(content, m)
	if m.Format > manifestFormat {
		return nil, &datasets.InputError{
			File:    path,
			Problem: fmt.Sprintf("has format %d, and this release reads up to %d", m.Format, manifestFormat),
			Remedy:  "upgrade Ballast, or choose another --out",
		}
	}
	// Listed files may be removed later, so none may lie outside the folder.
	escapes := slices.ContainsFunc(m.files(), func(name string) bool { return !filepath.IsLocal(name) })
	if err != nil || m.Format < 1 || len(m.Checksums) == 0 || escapes || m.RecipeID != m.Recipe.ID() {
		return nil, errDamagedManifest
	}
	return m, nil
}

func (m *Manifest) files() []string { return slices.Sorted(maps.Keys(m.Checksums)) }

// damage compares the files in dir with their checksums.
func (m *Manifest) damage(ctx context.Context, dir string) (Reasons, error) {
	var reasons Reasons
	var names, paths []string
	for _, name := range m.files() {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			reasons = append(reasons, name+" is missing")
			continue
		}
		names, paths = append(names, name), append(paths, path)
	}
	sums, err := Checksums(ctx, paths...)
	for i, sum := range sums {
		if sum != m.Checksums[names[i]] {
			reasons = append(reasons, names[i]+" is damaged or was edited")
		}
	}
	return reasons, err
}

// Output is a complete set of a stage's files whose checksums have been
// verified or just taken, so that they are safe to parse.
type Output struct {
	// Dir is where the files are now; publishing moves them.
	Dir      string
	Manifest *Manifest
}

// check returns the output in dir if it is whole and was made by the recipe,
// and otherwise the reasons why not.
func check(ctx context.Context, dir string, recipe Recipe) (*Output, Reasons, error) {
	manifest, err := readManifest(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, Reasons{NotRun}, nil
	case errors.Is(err, errDamagedManifest):
		return nil, Reasons{err.Error()}, nil
	case err != nil:
		return nil, nil, err
	}
	reasons := Reasons(recipe.ChangesSince(manifest.Recipe))
	if len(reasons) == 0 {
		reasons, err = manifest.damage(ctx, dir)
	}
	if err != nil || len(reasons) > 0 {
		return nil, reasons, err
	}
	return &Output{Dir: dir, Manifest: manifest}, nil, nil
}

// NotRun is the reason given for a stage that has no manifest.
const NotRun = "it has not been run"
