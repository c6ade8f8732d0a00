package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
)

// chunkSize is part of the checksum's definition: a file's checksum is the
// XXH3-128 of the XXH3-128 of each of its chunks, so that all cores can share
// one large file.
const chunkSize = 16 << 20

// ErrIrregular is the fault of a folder, pipe or device where a file is needed.
var ErrIrregular = errors.New("not a regular file")

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Checksums returns the checksum of each file. They guard against accident, not
// against forgery.
func Checksums(ctx context.Context, paths ...string) ([]string, error) {
	sizes := make([]int64, len(paths))
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, &os.PathError{Op: "read", Path: path, Err: ErrIrregular}
		}
		sizes[i] = info.Size()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	chunks := make([][][]byte, len(paths))
	for i, path := range paths {
		chunks[i] = make([][]byte, sizes[i]/chunkSize+1)
		for chunk := range chunks[i] {
			group.Go(func() (err error) {
				if err = ctx.Err(); err == nil {
					chunks[i][chunk], err = hashChunk(path, int64(chunk)*chunkSize)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sums := make([]string, len(paths))
	for i := range paths {
		sums[i] = fmt.Sprintf("%x", xxh3.Hash128(slices.Concat(chunks[i]...)).Bytes())
	}
	return sums, nil
}

func hashChunk(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	hash := xxh3.New()
	_, err = io.CopyBuffer(hash, io.NewSectionReader(file, offset, chunkSize), buffer[:])
	sum := hash.Sum128().Bytes()
	return sum[:], errors.Join(err, file.Close())
}
