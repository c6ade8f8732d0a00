package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"ballast/ingest/internal/cells"
)

const (
	// chunkSize keeps a chunk and its batch in cache.
	chunkSize = 256 << 10
	// chunkCells bounds a batch when lines are much shorter than they should be.
	chunkCells = 1 << 18
	// maxParsers is about as many as the one consumer can keep busy.
	maxParsers = 8
)

// chunk is a run of whole records and the batch made from them.
type chunk struct {
	data   []byte // ends in a line feed
	line   int64  // of its first byte
	lines  int
	batch  cells.Batch
	err    error // to be reported after the batch's rows
	parsed chan struct{}

	speller speller
}

// chunker cuts text into chunks, has them parsed on all cores, and delivers the
// batches in order.
type chunker struct {
	source  io.Reader
	line    int64 // of the next byte of source
	columns int
	// lastRecordEnd returns the length of the whole records that data starts with.
	lastRecordEnd func(data []byte) int
	// newParser returns one goroutine's parser.
	newParser func() func(data []byte, line int64, batch *cells.Batch) error
	// split, if not nil, serves [speller]. It is called by the batches' user.
	split func(data []byte, texts [][]byte)

	rest []byte // read, and not yet in a chunk
	eof  bool
}

func (c *chunker) run(ctx context.Context, use func(*cells.Batch) error) error {
	parsers := min(runtime.GOMAXPROCS(0), maxParsers)
	depth := 2*parsers + 2
	free, work, ordered := make(chan *chunk, depth), make(chan *chunk, depth), make(chan *chunk, depth)
	for range depth {
		free <- &chunk{parsed: make(chan struct{}, 1)}
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	running.Go(func() {
		defer close(work)
		defer close(ordered)
		for failed := false; !failed && (!c.eof || len(c.rest) > 0); {
			select {
			case next := <-free:
				next.err = guarded(func() error { return c.fill(next) })
				failed = next.err != nil
				ordered <- next
				work <- next
			case <-ctx.Done():
				return
			}
		}
	})
	for range parsers {
		running.Go(func() {
			var parse func([]byte, int64, *cells.Batch) error
			for next := range work {
				next.batch.Reset(c.columns, next.lines)
				if next.err == nil {
					next.err = guarded(func() error {
						if parse == nil {
							parse = c.newParser()
						}
						return parse(next.data, next.line, &next.batch)
					})
				}
				next.batch.Trim()
				next.parsed <- struct{}{}
			}
		})
	}
	for next := range ordered {
		<-next.parsed
		if c.split != nil {
			next.speller.reset(next, c.split, c.columns)
			next.batch.Written = next.speller.written
		}
		if next.batch.Len() > 0 {
			if err := use(&next.batch); err != nil {
				return err
			}
		}
		if next.err != nil {
			return next.err
		}
		free <- next
	}
	return ctx.Err()
}

// guarded turns a panic into an error. On a goroutine of ours it would end the
// caller's process, with no chance to recover.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error while reading the log: %v; this is a bug in Ballast", cause)
		}
	}()
	return work()
}

// fill reads the next chunk.
func (c *chunker) fill(next *chunk) error {
	next.lines = 0
	data, end := append(next.data[:0], c.rest...), 0
	for size := chunkSize; end == 0; size *= 2 {
		if size > maxLine {
			return lineTooLong(c.line)
		}
		if have := len(data); have < size && !c.eof {
			data = slices.Grow(data, size+1-have)
			n, err := readSome(c.source, data[have:size])
			data = data[:have+n]
			if c.eof = errors.Is(err, io.EOF); c.eof {
				data = append(data, '\n')
			} else if err != nil {
				return err
			}
		}
		if end = len(data); !c.eof {
			end = c.lastRecordEnd(data)
		}
	}
	var breaks int
	for {
		breaks = bytes.Count(data[:end], []byte("\n"))
		if next.lines = breaks; next.lines*c.columns <= chunkCells {
			break
		}
		half := c.lastRecordEnd(data[:end/2])
		if half == 0 {
			half = c.firstRecordEnd(data[:end])
		}
		if half == end {
			next.lines = 1
			break
		}
		end = half
	}
	c.rest = append(c.rest[:0], data[end:]...)
	next.data, next.line = data[:end], c.line
	c.line += int64(breaks)
	return nil
}

// readSome fills buffer or returns the source's own error. [io.ReadFull] would
// make a plain end look like that of a compressed file that was cut short.
func readSome(source io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = source.Read(buffer[n:])
		n += more
	}
	return n, err
}

// firstRecordEnd returns the length of the first record, or of data if it never
// ends.
func (c *chunker) firstRecordEnd(data []byte) int {
	low, high := 0, len(data)
	for low+1 < high {
		if middle := (low + high) / 2; c.lastRecordEnd(data[:middle]) > 0 {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}
