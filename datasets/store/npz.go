package store

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

// maxDeflateRatio is the most that deflate can shrink anything. An entry that
// claims more is damaged, and is refused before memory is set aside for it.
const maxDeflateRatio = 1032

// NPZ is an archive of NumPy arrays, as numpy.savez writes it. Arrays may be
// read concurrently.
type NPZ struct {
	entries map[string]*zip.File
	size    int64
	limit   int64
}

// IsNPZ reports whether a file that starts with head is a zip archive, as an
// npz file is.
func IsNPZ(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

// OpenNPZ reads the directory of an archive of size bytes. No array that
// unpacks to more than limit bytes will be read from it.
func OpenNPZ(r io.ReaderAt, size, limit int64) (*NPZ, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("the npz archive is damaged or cut short (%w)", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	npz := &NPZ{entries: make(map[string]*zip.File), size: size, limit: limit}
	for _, entry := range archive.File {
		if name, ok := strings.CutSuffix(entry.Name, ".npy"); ok {
			npz.entries[name] = entry
		}
	}
	return npz, nil
}

// Names returns the names of the arrays, sorted.
func (z *NPZ) Names() []string { return slices.Sorted(maps.Keys(z.entries)) }

// Read unpacks one array. Arrays of Python objects are refused, because
// reading them would mean running a pickle.
func (z *NPZ) Read(name string) (*Array, error) {
	entry, ok := z.entries[name]
	if !ok {
		return nil, fmt.Errorf("there is no array %q", name)
	}
	array, err := z.unpack(entry)
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", name, err)
	}
	return array, nil
}

func (z *NPZ) unpack(entry *zip.File) (*Array, error) {
	if entry.UncompressedSize64 > uint64(z.limit) {
		return nil, fmt.Errorf("it unpacks to %d bytes, over the limit of %d", entry.UncompressedSize64, z.limit)
	}
	if entry.CompressedSize64 > uint64(z.size) || entry.UncompressedSize64/maxDeflateRatio > entry.CompressedSize64 {
		return nil, errors.New("its recorded size is impossible, so the archive is damaged")
	}
	reader, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	content := make([]byte, entry.UncompressedSize64)
	if _, err = io.ReadFull(reader, content); err == nil {
		// The checksum is compared only on reading past the end.
		_, err = io.Copy(io.Discard, reader)
	}
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged (%w)", err)
	}
	return parseNPY(content)
}
