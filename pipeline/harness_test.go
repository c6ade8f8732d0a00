package pipeline

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// asCommand makes the test binary act as ballast, so that tests see a real
// process: its exit status, signals, working directory and number of cores.
const asCommand = "BALLAST_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// quick keeps training short.
const quick = " --steps 300 --set neighbours.count=3"

// desk is a user's working directory.
type desk struct {
	*testing.T
	dir string
	env []string
	// stdin is piped into each command.
	stdin string
}

// newDesk returns an empty folder but for log.csv, a small log of the built-in
// model "random".
func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{T: t, dir: t.TempDir()}
	d.write("log.csv", d.run(0, "simulate random --episodes 40 --horizon 20").stdout)
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d *desk) write(name, content string) {
	d.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), []byte(content), 0o644))
}

func (d *desk) read(name string) string {
	d.Helper()
	content, err := os.ReadFile(d.path(name))
	d.must(err)
	return string(content)
}

// command splits line at spaces, and adds the other arguments as they are.
func (d *desk) command(line string, arguments ...string) *exec.Cmd {
	self, err := os.Executable()
	d.must(err)
	command := exec.CommandContext(d.Context(), self, append(strings.Fields(line), arguments...)...)
	command.Dir, command.Stdin = d.dir, strings.NewReader(d.stdin)
	// The race detector would otherwise sleep for a second at each exit.
	command.Env = slices.Concat(os.Environ(), d.env, []string{asCommand + "=1", "GORACE=atexit_sleep_ms=0"})
	return command
}

type outcome struct {
	*testing.T
	line, stdout, stderr string
}

func (d *desk) run(wantStatus int, line string, arguments ...string) outcome {
	d.Helper()
	var stdout, stderr bytes.Buffer
	command := d.command(line, arguments...)
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if command.ProcessState.ExitCode() != wantStatus || strings.Contains(stderr.String(), "goroutine ") {
		d.Fatalf("ballast %s: %v, want status %d\n%s", line, err, wantStatus, &stderr)
	}
	return outcome{d.T, line, stdout.String(), stderr.String()}
}

// prints checks standard output, where any run of spaces counts as one.
func (o outcome) prints(wanted ...string) outcome { o.Helper(); return o.contains(o.stdout, wanted) }

// says checks standard error likewise.
func (o outcome) says(wanted ...string) outcome { o.Helper(); return o.contains(o.stderr, wanted) }

func (o outcome) contains(stream string, wanted []string) outcome {
	o.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(stream), " "), want) {
			o.Errorf("ballast %s: no %q in:\n%s", o.line, want, stream)
		}
	}
	return o
}

// files reads everything under dir, but for files with the given base names.
func (d *desk) files(dir string, except ...string) map[string]string {
	d.Helper()
	files := make(map[string]string)
	d.must(fs.WalkDir(os.DirFS(d.path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(except, entry.Name()) {
			files[name] = d.read(filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// results reads the files that must repeat byte for byte.
func (d *desk) results(dir string) map[string]string {
	files := d.files(dir, "manifest.json", "config.yaml")
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, "history/") })
	return files
}

// published leaves the work folder out of a folder's results.
func (d *desk) published(dir string) map[string]string {
	files := d.results(dir)
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasPrefix(name, ".work/") })
	return files
}

func (d *desk) wantSame(why string, got, want map[string]string) {
	d.Helper()
	both := maps.Clone(got)
	maps.Copy(both, want)
	for name := range both {
		if got[name] != want[name] {
			d.Errorf("%s: %s differs", why, name)
		}
	}
}

func (d *desk) needs(variable string) string {
	if os.Getenv(variable) == "" {
		d.Skip(variable + " is not set")
	}
	return os.Getenv(variable)
}
