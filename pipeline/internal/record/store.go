package record

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ballast/datasets/store"
)

const workFolder = ".work"

// Store is one stage's place in a run's folder: Root/Stage for what is
// published, and Root/.work/Stage/RECIPE for what is being built.
type Store struct{ Root, Stage string }

// Dir returns the folder of the published files.
func (s Store) Dir() string { return filepath.Join(s.Root, s.Stage) }

func (s Store) workDir() string { return filepath.Join(s.Root, workFolder, s.Stage) }

// HasManifest reports whether the stage was ever published, whatever its state.
func (s Store) HasManifest() bool {
	_, err := os.Stat(filepath.Join(s.Dir(), manifestFile))
	return err == nil
}

// Recorded returns the recipe of what is published, which is empty if the
// manifest cannot be read.
func (s Store) Recorded() Recipe {
	manifest, err := readManifest(s.Dir())
	if err != nil {
		return Recipe{}
	}
	return manifest.Recipe
}

// Files returns the paths of what was published, the manifest included.
func (s Store) Files() []string {
	manifest, err := readManifest(s.Dir())
	if err != nil {
		return nil
	}
	paths := append(manifest.files(), manifestFile)
	for i, name := range paths {
		paths[i] = filepath.Join(s.Dir(), name)
	}
	return paths
}

// Published returns the published output if it is up to date for the recipe,
// and otherwise nil and the reasons why it is stale.
func (s Store) Published(ctx context.Context, recipe Recipe) (*Output, Reasons, error) {
	return check(ctx, s.Dir(), recipe)
}

// Unpublished returns the output of an earlier run that finished this recipe
// but stopped before publishing it, or nil.
func (s Store) Unpublished(ctx context.Context, recipe Recipe) (*Output, error) {
	output, _, err := check(ctx, filepath.Join(s.workDir(), recipe.ID()), recipe)
	return output, err
}

// Build has fill write the stage's files into an empty work folder, and seals
// them with a manifest. What is published stays as it is.
func (s Store) Build(ctx context.Context, recipe Recipe, fill func(dir string) error) (*Output, error) {
	output := &Output{
		Dir:      filepath.Join(s.workDir(), recipe.ID()),
		Manifest: &Manifest{Format: manifestFormat, RecipeID: recipe.ID(), Recipe: recipe},
	}
	started := time.Now()
	err := os.RemoveAll(s.workDir())
	if err == nil {
		err = os.MkdirAll(output.Dir, 0o777)
	}
	if err == nil {
		err = fill(output.Dir)
	}
	if err == nil {
		err = output.seal(ctx, started)
	}
	if err != nil {
		s.Discard()
		return nil, err
	}
	return output, nil
}

func (o *Output) seal(ctx context.Context, started time.Time) error {
	var names, paths []string
	err := fs.WalkDir(os.DirFS(o.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names, paths = append(names, name), append(paths, filepath.Join(o.Dir, name))
		}
		return err
	})
	if err != nil {
		return err
	}
	sums, err := Checksums(ctx, paths...)
	if err != nil {
		return err
	}
	o.Manifest.Checksums = make(map[string]string)
	for i, name := range names {
		o.Manifest.Checksums[name] = sums[i]
	}
	o.Manifest.Timings = Timings{started.UTC().Truncate(time.Second), float64(time.Since(started).Milliseconds()) / 1000}
	return store.WriteJSON(filepath.Join(o.Dir, manifestFile), o.Manifest)
}

// Discard clears the stage's work folder. What it cannot remove does no harm,
// since work is checked before it is used.
func (s Store) Discard() {
	_ = os.RemoveAll(s.workDir())
	_ = os.Remove(filepath.Join(s.Root, workFolder)) // only if empty
}

// Publish moves a built output into place by renames, the manifest last: if it
// is cut short, the old manifest's checksums fail and the stage reads as stale.
// Only files that the old manifest lists are replaced or removed. It returns the
// new paths of any others that were in the way.
func (s Store) Publish(ctx context.Context, output *Output) (setAside []string, err error) {
	old, err := readManifest(s.Dir())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errDamagedManifest) {
		old = new(Manifest)
	} else if err != nil {
		return nil, err
	}
	for _, name := range output.Manifest.files() {
		target := filepath.Join(s.Dir(), name)
		if _, ours := old.Checksums[name]; !ours && holdsOther(ctx, target, output.Manifest.Checksums[name]) {
			kept, err := SetAside(target)
			if err != nil {
				return setAside, err
			}
			setAside = append(setAside, kept)
		}
		if err = os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return setAside, err
		}
		if err = os.Rename(filepath.Join(output.Dir, name), target); err != nil {
			return setAside, err
		}
	}
	for _, name := range old.files() {
		if _, stays := output.Manifest.Checksums[name]; stays {
			continue
		}
		if err = os.Remove(filepath.Join(s.Dir(), name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return setAside, err
		}
	}
	if err = os.Rename(filepath.Join(output.Dir, manifestFile), filepath.Join(s.Dir(), manifestFile)); err != nil {
		return setAside, err
	}
	output.Dir = s.Dir()
	s.Discard()
	return setAside, nil
}

// holdsOther reports whether something is at path that does not have the given
// checksum.
func holdsOther(ctx context.Context, path, checksum string) bool {
	sums, err := Checksums(ctx, path)
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || sums[0] != checksum)
}
