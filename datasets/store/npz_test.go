package store_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"ballast/datasets/store"
)

// archive returns an npz file with one array, x, laid out as NumPy's format
// specification gives.
func archive(t testing.TB, descr, fortran, shape string, data []byte) []byte {
	t.Helper()
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", descr, fortran, shape)
	content := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	entry, err := writer.Create("x.npy")
	if err == nil {
		_, err = entry.Write(slices.Concat(content, []byte(header), data))
	}
	if err != nil || writer.Close() != nil {
		t.Fatal("cannot build the archive", err)
	}
	return file.Bytes()
}

func readX(file []byte, limit int64) (*store.Array, error) {
	npz, err := store.OpenNPZ(bytes.NewReader(file), int64(len(file)), limit)
	if err != nil {
		return nil, err
	}
	return npz.Read("x")
}

func TestNPZElements(t *testing.T) {
	for _, c := range []struct {
		descr, fortran, shape, data, text string
		numbers                           []float64
	}{
		{"'<f8'", "False", "()", "\x00\x00\x00\x00\x00\x00\xf8\x3f", "1.5", []float64{1.5}},
		{"'>f4'", "False", "(2,)", "\x3f\xc0\x00\x00\xc0\x00\x00\x00", "1.5 -2", []float64{1.5, -2}},
		{"'<i2'", "False", "(2,)", "\xfe\xff\x01\x01", "-2 257", []float64{-2, 257}},
		{"'<i8'", "False", "(1,)", "\x01\x00\x00\x00\x00\x00\x20\x00", "9007199254740993", []float64{1 << 53}},
		{"'|u1'", "True", "(2, 3)", "\x01\x04\x02\x05\x03\xff", "1 2 3 4 5 255", []float64{1, 2, 3, 4, 5, 255}},
		{"'|i1'", "True", "(2, 2, 2)", "\x00\x04\x02\x06\x01\x05\x03\x07", "0 1 2 3 4 5 6 7", []float64{0, 1, 2, 3, 4, 5, 6, 7}},
		{"'|b1'", "False", "(2,)", "\x01\x00", "true false", []float64{1, 0}},
		{"'<U2'", "False", "(2,)", "\xe9\x00\x00\x00\x00\x00\x00\x00o\x00\x00\x00k\x00\x00\x00", "é ok", nil},
		{"'|S3'", "False", "(2,)", "up\x00off", "up off", nil},
	} {
		array, err := readX(archive(t, c.descr, c.fortran, c.shape, []byte(c.data)), 1000)
		if err != nil {
			t.Fatalf("%s: %v", c.descr, err)
		}
		var texts []string
		var numbers []float64
		for i := range array.Len() {
			if texts = append(texts, array.Text(i)); !array.IsText() {
				numbers = append(numbers, array.Float(i))
			}
		}
		if strings.Join(texts, " ") != c.text || !slices.Equal(numbers, c.numbers) {
			t.Errorf("%s %s: got %q and %v, want %q and %v", c.descr, c.shape, texts, numbers, c.text, c.numbers)
		}
	}
}

func TestNPZRefusals(t *testing.T) {
	good := archive(t, "'|u1'", "False", "(4,)", []byte("abcd"))
	flipped := slices.Clone(good)
	flipped[50] ^= 1
	for want, file := range map[string][]byte{
		"pickled":        archive(t, "'|O'", "False", "(1,)", []byte("pickle")),
		"not supported":  archive(t, "'<c16'", "False", "(1,)", make([]byte, 16)),
		"not plain":      archive(t, "[('a', '<f8')]", "False", "(1,)", make([]byte, 8)),
		"does not match": archive(t, "'<f8'", "False", "(4294967296, 4294967296)", nil),
		"over the limit": archive(t, "'|u1'", "False", "(2000,)", make([]byte, 2000)),
		"cut short":      good[:len(good)/2],
		"damaged":        flipped,
	} {
		if _, err := readX(file, 1000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
