package ingest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"ballast/datasets"
	"ballast/ingest"
)

const randomHeader = "episode,step,obs_0,obs_1,action,reward,terminal,truncated,note\n"

// randomLog returns the rows of a tidy log and, sorted, the transitions of the
// walk that they record.
func randomLog(episodes int) (rows, transitions []string) {
	random := rand.New(rand.NewPCG(3, 4))
	for episode := range episodes {
		length, dies := 1+random.IntN(30), random.IntN(2) == 0
		state := []float64{random.NormFloat64(), random.Float64()}
		for step := range length {
			next, last := []float64{random.NormFloat64(), random.Float64()}, step == length-1
			action, reward := random.IntN(3), random.NormFloat64()
			rows = append(rows, fmt.Sprintf("e%d,%d,%v,%v,%d,%v,%t,%t,\"a,\n\"\"b\"\"\"\n", episode, step, state[0], state[1], action, reward, last && dies, last && !dies))
			if last {
				next = []float64{0, 0}
			}
			if !last || dies {
				transitions = append(transitions, fmt.Sprintln(fmt.Sprint("e", episode), step, state, action, reward, next, last))
			}
			state = next
		}
	}
	slices.Sort(transitions)
	return rows, transitions
}

func TestAnyOrderAndShardingGiveTheWalk(t *testing.T) {
	rows, want := randomLog(1500)
	check := func(name string, shards int) {
		var files []string
		for shard := range slices.Chunk(rows, len(rows)/shards+1) {
			files = append(files, randomHeader+strings.Join(shard, ""))
		}
		table := mustIngest(t, nil, files...).table
		var got []string
		for i := range table.Len() {
			got = append(got, fmt.Sprintln(table.Episodes[table.Episode[i]], table.Step[i], table.Vector[2*i:][:2],
				table.Actions[table.Action[i]], table.Reward[i], table.NextVector[2*i:][:2], table.Terminal[i]))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s rows in %d files gave other transitions", name, shards)
		}
	}
	check("tidy", 1)
	check("tidy", 12)
	rand.New(rand.NewPCG(5, 6)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	check("shuffled", 1)
	check("shuffled", 12)
}

func TestOutputsDoNotDependOnCoresOrShards(t *testing.T) {
	rows, _ := randomLog(1500)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := mustIngest(t, nil, randomHeader+strings.Join(rows, ""))
	runtime.GOMAXPROCS(4)
	four := mustIngest(t, nil, randomHeader+strings.Join(rows, ""))
	for _, name := range []string{datasets.TransitionsFile, ingest.SourcesFile, ingest.SummaryFile} {
		if one.file(t, name) != four.file(t, name) {
			t.Errorf("%s depends on the cores or the folder", name)
		}
	}
	sharded := mustIngest(t, nil, randomHeader+strings.Join(rows[:777], ""), randomHeader+strings.Join(rows[777:], ""))
	if one.file(t, datasets.TransitionsFile) != sharded.file(t, datasets.TransitionsFile) {
		t.Error("the table depends on how rows fall into files")
	}
}

func TestSourcesAndSummary(t *testing.T) {
	var done, total int64
	const header = "episode,step,state,action,reward,next_state,terminal,truncated,propensity\n"
	r := mustIngest(t, func(o *ingest.Options) { o.Progress = func(d, t int64) { done, total = d, t } },
		header+"\n0,1,1,a,1,2,0,1,0.25\n", header+"0,0,0,a,1,1,0,0,0.5\n")
	if r.links() != "0>1 1>2" || !slices.Equal(r.table.Propensity, []float64{0.5, 0.25}) || done != total || total == 0 {
		t.Errorf("got %+v after %d of %d bytes", r.table, done, total)
	}
	if read, err := ingest.ReadSummary(r.dir); err != nil || !reflect.DeepEqual(read, r.Summary) {
		t.Errorf("read back %+v, %v; want %+v", read, err, r.Summary)
	}
	reader, err := ipc.NewFileReader(strings.NewReader(r.file(t, ingest.SourcesFile)))
	if err != nil {
		t.Fatal(err)
	}
	batch, err := reader.Read()
	if err != nil {
		t.Fatal(err)
	}
	files, lines := batch.Column(0), batch.Column(1).(*array.Int64)
	if got := fmt.Sprintf("%s %s %v", files.ValueStr(0), files.ValueStr(1), lines.Int64Values()); got != "2.log 1.log [2 3]" {
		t.Errorf("the sources are %s", got)
	}
}

func TestFilesAndCancelling(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "logs [new]")
	if err := os.MkdirAll(filepath.Join(folder, "day=1"), 0o755); err != nil {
		t.Fatal(err)
	}
	in := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, name))
		}
		return paths
	}
	for _, path := range in("part-10", "part-2", "_SUCCESS", "part-2.crc", "README.md", "day=1/a.csv") {
		if err := os.WriteFile(path, []byte(clean), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][2][]string{
		{{folder}, in("day=1/a.csv", "part-2", "part-10")},
		{in("part-10", "part-*"), in("part-10", "part-2")},
		{in("absent.csv"), nil}, {in("*.tsv"), nil}, {nil, nil},
	} {
		got, err := ingest.Files(c[0])
		if _, refused := errors.AsType[*datasets.InputError](err); !slices.Equal(got, c[1]) || refused != (c[1] == nil) {
			t.Errorf("%q gave %q, %v; want %q", c[0], got, err, c[1])
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	o := ingest.DefaultOptions()
	o.Logs = in("part-2")
	if _, err := ingest.Run(ctx, o, t.TempDir()); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run gave %v", err)
	}
}

func TestLimits(t *testing.T) {
	manyActions := bytes.NewBufferString("s,a,r\n")
	for action := range 10_001 {
		fmt.Fprintf(manyActions, "0,%d,1\n", action)
	}
	for want, log := range map[string]string{
		"16 MiB":                  "s,a,r\n0,a,1\n" + strings.Repeat("x", 17<<20),
		"100,000 columns":         "s,a,r" + strings.Repeat(",x", 100_000) + "\n",
		"more than 100,000":       "s,a,r\n[" + strings.Repeat("1 ", 100_000) + "],a,1\n",
		"10000 different actions": manyActions.String(),
		"64 levels":               `{"s":` + strings.Repeat("[", 1000),
	} {
		if _, err := ingestLogs(t, nil, log); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("past %s: got %.200v", want, err)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	random, log := rand.New(rand.NewPCG(7, 8)), []byte("episode,step,obs_0,obs_1,obs_2,obs_3,obs_4,obs_5,obs_6,obs_7,action,reward,done\n")
	for row := range 400_000 {
		log = fmt.Appendf(log, "%d,%d", row/200, row%200)
		for range 8 {
			log = fmt.Appendf(log, ",%.6f", random.NormFloat64())
		}
		log = fmt.Appendf(log, ",%d,%.6f,%d\n", random.IntN(4), random.Float64(), row%200/199)
	}
	o, dir := ingest.DefaultOptions(), b.TempDir()
	o.Logs = []string{filepath.Join(dir, "log.csv")}
	if err := os.WriteFile(o.Logs[0], log, 0o644); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(log)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ingest.Run(b.Context(), o, b.TempDir()); err != nil {
			b.Fatal(err)
		}
	}
}
