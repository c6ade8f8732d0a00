package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// SetAside renames a file that Ballast did not write and must not lose, and
// returns its new path.
func SetAside(path string) (string, error) {
	kept := path + ".bak"
	for i := 2; ; i++ {
		if _, err := os.Lstat(kept); err != nil {
			return kept, os.Rename(path, kept)
		}
		kept = fmt.Sprintf("%s.bak%d", path, i)
	}
}

// Replace writes a file beside the stages' folders in one rename, so that no
// reader sees half of it. A file already there that does not start with mark is
// the user's: it is set aside, and its new path returned.
func Replace(path string, content, mark []byte) (setAside []string, err error) {
	old, err := os.ReadFile(path)
	if err == nil && bytes.Equal(old, content) {
		return nil, nil
	}
	foreign := !errors.Is(err, os.ErrNotExist) && !bytes.HasPrefix(old, mark)
	work := filepath.Join(filepath.Dir(path), workFolder)
	if err = os.MkdirAll(work, 0o777); err != nil {
		return nil, err
	}
	draft := filepath.Join(work, filepath.Base(path))
	defer func() {
		_ = os.Remove(draft)
		_ = os.Remove(work) // only if empty
	}()
	if err = os.WriteFile(draft, content, 0o666); err != nil {
		return nil, err
	}
	if foreign {
		kept, err := SetAside(path)
		if err != nil {
			return nil, err
		}
		setAside = []string{kept}
	}
	return setAside, os.Rename(draft, path)
}
