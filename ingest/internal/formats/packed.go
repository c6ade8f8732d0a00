package formats

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"ballast/datasets"
	"ballast/ingest/internal/columnar"
)

// A compressed file may unpack to the greater of these, through at most
// maxLayers of compression. Logs shrink about ten times.
const (
	maxUnpacked      = 1 << 30
	maxUnpackedRatio = 200
	maxLayers        = 2
)

func unpackedLimit(size int64) int64 { return max(maxUnpacked, maxUnpackedRatio*size) }

// packingOf names the compression of a file that starts with head, if any.
func packingOf(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return "gzip"
	// pzstd begins with a frame that decoders skip.
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		return "zstd"
	}
	return ""
}

func (f *File) unpack(ctx context.Context, packing string, source io.Reader, limit int64, layers int) (io.Reader, error) {
	if layers == maxLayers {
		return nil, &datasets.InputError{Problem: "it is compressed more than twice over", Remedy: "unpack it first"}
	}
	f.packing = " in " + packing + f.packing
	var err error
	if packing == "gzip" {
		source, err = gzip.NewReader(source)
	} else {
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(source, zstd.WithDecoderConcurrency(1)); err == nil {
			source, f.closers = decoder, append(f.closers, decoder.Close)
		}
	}
	if err != nil {
		return nil, columnar.Damaged(packing, err)
	}
	return &unpacker{ctx: ctx, packing: packing, source: source, limit: limit}, nil
}

// unpacker bounds a decompressor and rewords its errors. Passed on as it is,
// io.ErrUnexpectedEOF would be taken for the end of a shorter log.
type unpacker struct {
	ctx         context.Context
	packing     string
	source      io.Reader
	read, limit int64
	err         error // kept, because io.ReadFull drops one that comes with the last bytes
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err := u.source.Read(p)
	switch u.read += int64(n); {
	case u.ctx.Err() != nil:
		u.err = u.ctx.Err()
	case u.read > u.limit:
		u.err = &datasets.InputError{
			Problem: fmt.Sprintf("it unpacks to more than 1 GiB and more than %d times its size", maxUnpackedRatio),
			Remedy:  "if it is a real log, unpack it first",
		}
	case err == io.EOF:
		u.err = err
	case err != nil:
		u.err = columnar.Damaged(u.packing, err)
	}
	return n, u.err
}
