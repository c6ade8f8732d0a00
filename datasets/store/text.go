// Package store reads and writes the file formats that several stages share:
// JSON, CSV that is safe to open in a spreadsheet, small Arrow files and npz.
package store

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
)

// WriteFile creates path and fills it through a buffer. It reports a failed
// flush or close, which is how a full disk shows.
func WriteFile(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = fill(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// WriteJSON writes value as indented JSON.
func WriteJSON(path string, value any) error {
	return WriteFile(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

// ReadJSON reads a file whose top-level "format" field gives its version into
// value, and refuses a version above newest.
func ReadJSON(path string, newest int, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var header struct{ Format int }
	if err = json.Unmarshal(data, &header); err == nil && header.Format > newest {
		return fmt.Errorf("%s has format %d and this release reads up to %d; upgrade Ballast", path, header.Format, newest)
	}
	if err = json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// WriteCSV writes rows, the header first. Pass labels through [Text] and
// numbers through [Number].
func WriteCSV(path string, rows [][]string) error {
	return WriteFile(path, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}

// Text returns a label as a CSV cell that a spreadsheet will not run as a
// formula: one that could be gets a leading apostrophe. Negative numbers are
// left alone.
func Text(label string) string {
	if label == "" || !strings.ContainsRune("=+-@\t\r", rune(label[0])) {
		return label
	}
	if x, err := strconv.ParseFloat(label, 64); err == nil && label[0] == '-' && !math.IsInf(x, 0) {
		return label
	}
	return "'" + label
}

// Number returns the shortest CSV cell that reads back as x, or an empty cell
// when x is not finite.
func Number(x float64) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return ""
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
