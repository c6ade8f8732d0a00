package record

// Manifest returns the manifest of what is published, without checking the
// files, or nil if it cannot be read.
func (s Store) Manifest() *Manifest {
	manifest, _ := readManifest(s.Dir())
	return manifest
}

// WorkDir returns the folder in which the store's files are drafted.
func (s Store) WorkDir() string { return s.workDir() }

// Flush waits until a file is on the disk.
func Flush(path string) error { return flush(path) }
