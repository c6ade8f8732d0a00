package ingest_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"

	"ballast/datasets"
	"ballast/ingest"
)

type loggedStep struct {
	Episode int64     `json:"episode" parquet:"episode,delta"`
	Obs     []float64 `json:"obs"     parquet:"obs,list"`
	Action  string    `json:"action"  parquet:"action,dict"`
	Reward  float64   `json:"reward"  parquet:"reward,split"`
	Done    bool      `json:"done"    parquet:"done"`
}

func randomSteps(seed uint64, n int) []loggedStep {
	random := rand.New(rand.NewPCG(seed, 0))
	steps, episode := make([]loggedStep, n), int64(1<<60) // past a float64's whole numbers
	for i := range steps {
		steps[i] = loggedStep{
			Episode: episode, Obs: []float64{random.NormFloat64(), float64(random.IntN(9))},
			Action: []string{"go", "no", "07"}[random.IntN(3)], Reward: random.NormFloat64(), Done: random.IntN(10) == 0,
		}
		if steps[i].Done || random.IntN(20) == 0 {
			episode++
		}
	}
	return steps
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func asJSONLines[T any](t testing.TB, lines []T) string {
	var file strings.Builder
	for _, line := range lines {
		must(t, json.NewEncoder(&file).Encode(line))
	}
	return file.String()
}

func asColumns(steps []loggedStep) map[string][]any {
	batch := make(map[string][]any)
	for _, s := range steps {
		for name, value := range map[string]any{"episode": s.Episode, "obs": s.Obs, "action": s.Action, "reward": s.Reward, "done": s.Done} {
			batch[name] = append(batch[name], value)
		}
	}
	return batch
}

func asBatches(t testing.TB, steps []loggedStep, size int) string {
	var batches []map[string][]any
	for run := range slices.Chunk(steps, size) {
		batches = append(batches, asColumns(run))
	}
	return asJSONLines(t, batches)
}

func asParquet(t testing.TB, steps []loggedStep, options ...parquet.WriterOption) string {
	var file bytes.Buffer
	must(t, parquet.Write(&file, steps, options...))
	return file.String()
}

func asArrow(t testing.TB, steps []loggedStep, size int, stream bool, options ...ipc.Option) string {
	number := arrow.PrimitiveTypes.Float64
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "episode", Type: arrow.PrimitiveTypes.Int64}, {Name: "obs", Type: arrow.ListOf(number)},
		{Name: "action", Type: arrow.BinaryTypes.String}, {Name: "reward", Type: number}, {Name: "done", Type: arrow.FixedWidthTypes.Boolean},
	}, nil)
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	options = append(options, ipc.WithSchema(schema))
	var writer interface {
		Write(arrow.Record) error
		io.Closer
	} = ipc.NewWriter(file, options...)
	if !stream {
		writer, err = ipc.NewFileWriter(file, options...)
		must(t, err)
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for run := range slices.Chunk(steps, size) {
		for _, s := range run {
			obs := builder.Field(1).(*array.ListBuilder)
			obs.Append(true)
			obs.ValueBuilder().(*array.Float64Builder).AppendValues(s.Obs, nil)
			builder.Field(0).(*array.Int64Builder).Append(s.Episode)
			builder.Field(2).(*array.StringBuilder).Append(s.Action)
			builder.Field(3).(*array.Float64Builder).Append(s.Reward)
			builder.Field(4).(*array.BooleanBuilder).Append(s.Done)
		}
		must(t, writer.Write(builder.NewRecord()))
	}
	must(t, writer.Close(), file.Close())
	content, err := os.ReadFile(file.Name())
	must(t, err)
	return string(content)
}

func asNPZ(t testing.TB, steps []loggedStep) string {
	var file bytes.Buffer
	archive, batch := zip.NewWriter(&file), asColumns(steps)
	for _, a := range [][3]string{{"episode", "<i8"}, {"obs", "<f8", "2"}, {"action", "|S2"}, {"reward", "<f8"}, {"done", "|b1"}} {
		header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d,%s), }\n", a[1], len(steps), a[2])
		entry, err := archive.Create(a[0] + ".npy")
		must(t, err)
		for _, value := range append([]any{"\x93NUMPY\x01\x00", uint16(len(header)), header}, batch[a[0]]...) {
			if text, ok := value.(string); ok {
				value = []byte(text)
			}
			must(t, binary.Write(entry, binary.LittleEndian, value))
		}
	}
	must(t, archive.Close())
	return file.String()
}

func gzipped(t testing.TB, content string) string {
	var file strings.Builder
	writer := gzip.NewWriter(&file)
	_, err := io.WriteString(writer, content)
	must(t, err, writer.Close())
	return file.String()
}

func zstandard(t testing.TB, content string) string {
	writer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	must(t, err)
	return string(writer.EncodeAll([]byte(content), nil))
}

// everyFormat saves steps in runs of the given size, where a format has runs.
func everyFormat(t testing.TB, steps []loggedStep, size int) map[string]string {
	groups := parquet.MaxRowsPerRowGroup(int64(size))
	return map[string]string{
		"batches":           asBatches(t, steps, size),
		"parquet":           asParquet(t, steps, groups),
		"parquet v1 snappy": asParquet(t, steps, parquet.DataPageVersion(1), parquet.PageBufferSize(256), parquet.Compression(&parquet.Snappy)),
		"parquet lz4":       asParquet(t, steps, groups, parquet.Compression(&parquet.Lz4Raw)),
		"arrow":             asArrow(t, steps, size, false),
		"arrow lz4":         asArrow(t, steps, size, false, ipc.WithLZ4()),
		"arrow stream":      asArrow(t, steps, size, true),
		"npz":               asNPZ(t, steps),
		"lines in gzip":     gzipped(t, asJSONLines(t, steps)),
		"lines in zstd":     zstandard(t, asJSONLines(t, steps)),
		"batches in gzip":   gzipped(t, asBatches(t, steps, size)),
		"parquet in gzip":   gzipped(t, asParquet(t, steps)),
		"npz in zstd":       zstandard(t, asNPZ(t, steps)),
	}
}

func TestEveryFormatGivesTheSameFile(t *testing.T) {
	for seed, n := range []int{30, 300, 12_000} {
		steps := randomSteps(uint64(seed), n)
		first := mustIngest(t, nil, asJSONLines(t, steps))
		want := first.file(t, datasets.TransitionsFile)
		for name, log := range everyFormat(t, steps, n/3+1) {
			if got, err := ingestLogs(t, nil, log); err != nil || got.file(t, datasets.TransitionsFile) != want {
				t.Errorf("%d steps as %s differ from JSON Lines (error: %v)", n, name, err)
			}
		}
		if again := mustIngest(t, nil, want); again.links() != first.links() || !slices.Equal(again.table.Reward, first.table.Reward) {
			t.Errorf("%d steps changed when Ballast read its own file", n)
		}
	}
}

func TestOwnFileReadsBack(t *testing.T) {
	for _, log := range []string{
		"state_a,state_b,action,reward,done\n1,x,go,0,0\n2,y,go,1,1\n",
		"state_a,state_b,action,reward,done\n1.5,x,go,0,0\n2,y,go,1,1\n",
	} {
		first := mustIngest(t, nil, log)
		if again := mustIngest(t, nil, first.file(t, datasets.TransitionsFile)); !sameTransitions(again, first) {
			t.Errorf("got %s, want %s", again.links(), first.links())
		}
	}
}

// No checksum guards an Arrow file's values or any format's names, so a changed
// byte may give another log, but never one of fewer rows.
func TestDamagedFiles(t *testing.T) {
	steps, random := randomSteps(1, 24), rand.New(rand.NewPCG(3, 4))
	formats, o, dir := everyFormat(t, steps, 8), ingest.DefaultOptions(), t.TempDir()
	o.Logs = []string{filepath.Join(t.TempDir(), "log")}
	for _, name := range slices.Sorted(maps.Keys(formats)) {
		for trial := range 80 {
			log := []byte(formats[name])
			at := 1 + random.IntN(len(log)-1)
			if trial%4 > 0 {
				log[at] ^= byte(1 + random.IntN(255))
			} else if log = log[:at]; name == "batches" && bytes.HasSuffix(bytes.TrimSpace(log), []byte("}")) {
				continue // whole lines are a whole log
			}
			must(t, os.WriteFile(o.Logs[0], log, 0o644))
			summary, err := ingest.Run(t.Context(), o, dir)
			if _, refused := errors.AsType[*datasets.InputError](err); !refused && (err != nil || trial%4 == 0 || summary.RowsRead != int64(len(steps))) {
				t.Errorf("%s, trial %d at byte %d: got %+v and the error %v", name, trial, at, summary, err)
			}
		}
	}
}

func TestBatchesOfColumns(t *testing.T) {
	const rest, policy = `"actions":[0,1],"rewards":[1,2],"dones":[false,true]}`, `{"type":"MultiAgentBatch","policy_batches":{"a":{"obs":[5,6],`
	packed := `"BCJNGGhAwgAAAAAAAAAAAAAAAAAAAA"`
	checkCases(t, []logCase{
		{name: "an id for the line", logs: logs(`{"eps_id":7,"obs":[5,6],"infos":[1],` + rest), links: "5>6 6>end"},
		{name: "one step", logs: logs(`{"type":"SampleBatch","obs":[5],"actions":[0],"rewards":[1],"dones":[true]}`), links: "5>end"},
		{name: "one policy", logs: logs(policy + rest + "}}"), links: "5>6 6>end"},
		{name: "two policies", logs: logs(policy + rest + `,"b":{}}}`), refusal: mentions(`"a" and "b"`)},
		{name: "a final observation", logs: logs(`{"obs":[5,6,7],` + rest), refusal: mentions(`"obs" has 3 items`)},
		{name: "a flag for the line", logs: logs(`{"timeout":true,"obs":[5,6],` + rest), refusal: mentions("timeout", "whole batch")},
		{name: "a null", logs: logs(`{"obs":[null,6],` + rest), refusal: mentions("missing")},
		{name: "compressed", logs: logs(`{"obs":` + packed + `,` + rest), refusal: mentions("pickle", "output_compress_columns")},
		{name: "compressed steps", logs: logs(`{"obs":` + packed + `,"action":0,"reward":1,"done":true}`), refusal: mentions("output_compress_columns")},
	})
}

func TestShardFolders(t *testing.T) {
	steps, folder := randomSteps(5, 60), t.TempDir()
	for name, content := range map[string]string{
		"part-0": asParquet(t, nil), "part-2": asParquet(t, steps[:30]), "part-10": asArrow(t, steps[30:], 9, false),
		"_SUCCESS": "", "metadata.json": "{}", "dataset_info.json": "{}", "state.json": "{}",
	} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	if got, err := ingestPath(t, scope("global"), folder); err != nil || !sameTransitions(got, mustIngest(t, nil, asJSONLines(t, steps))) {
		t.Errorf("the shards differ from the whole (error: %v)", err)
	}
	must(t, os.Mkdir(filepath.Join(folder, "_delta_log"), 0o755))
	if _, err := ingestPath(t, nil, folder); err == nil || !strings.Contains(err.Error(), "Delta table") {
		t.Errorf("got %v, want a Delta table refused", err)
	}
}

// Polars leaves out the mark and the length before a file's first schema.
func TestArrowFileOfPolars(t *testing.T) {
	log := asArrow(t, randomSteps(1, 9), 3, false)
	if got := mustIngest(t, nil, log[:8]+log[16:24]+log[16:]); got.RowsRead != 9 {
		t.Errorf("got %d rows, want 9", got.RowsRead)
	}
}

func TestFirstEpisodeSpansShards(t *testing.T) {
	const header = "episode,state,action,reward,next_state "
	checkCases(t, []logCase{
		{name: "states chain", logs: logs(header+"0,0.5,a,1,1.5", header+"0,1.5,a,1,2.5"), links: "[0.5]>[1.5] [1.5]>[2.5]"},
		{name: "states differ", logs: logs(header+"0,0.5,a,1,1.5", header+"0,0.5,a,1,2.5"), refusal: mentions("episode_scope")},
		{name: "discrete states", logs: logs(header+"0,0,a,1,1", header+"0,1,a,1,2"), refusal: mentions("episode_scope")},
	})
}

func TestRefusedFiles(t *testing.T) {
	t.Setenv("BALLAST_PYTHON", filepath.Join(t.TempDir(), "absent"))
	stream := asArrow(t, randomSteps(1, 9), 3, true)
	for want, log := range map[string]string{
		"pip install h5py":   "\x89HDF\r\n\x1a\n",
		"more than twice":    gzipped(t, gzipped(t, gzipped(t, "a"))),
		"tar archive":        gzipped(t, strings.Repeat("\x00", 257)+"ustar\x0000"),
		"mark that ends it":  stream[:len(stream)-8],
		"more follows":       stream + stream,
		"no NumPy arrays":    "PK\x05\x06" + strings.Repeat("\x00", 18),
		"longer than 16 MiB": asArrow(t, []loggedStep{{Obs: []float64{1}, Action: strings.Repeat("a", 17<<20)}}, 1, true),
		"more than 100,000":  asParquet(t, []loggedStep{{Obs: make([]float64, 100_001), Action: "a"}}),
	} {
		if _, err := ingestLogs(t, nil, log); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
