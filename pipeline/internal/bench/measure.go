//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// usage is what a process took.
type usage struct {
	seconds, megabytes float64
	output             []byte
	// processor is the seconds of all cores together.
	processor float64
}

func execute(environment []string, program string, arguments ...string) usage {
	command := exec.Command(program, arguments...)
	var stdout, stderr bytes.Buffer
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), environment...), &stdout, &stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		check(fmt.Errorf("%s: %w\n%s%s", command, err, &stdout, &stderr))
	}
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return usage{time.Since(start).Seconds(), peak / 1e6, stdout.Bytes(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()}
}

// stage runs one stage afresh, with settings given as key=value.
func (s *sitting) stage(environment []string, name, out string, settings ...string) usage {
	arguments := []string{name, "--force", "--out", out}
	for _, setting := range settings {
		arguments = append(arguments, "--set", setting)
	}
	return execute(environment, s.ballast, arguments...)
}

// peer runs one of the scripts, and returns a number from its JSON line.
func (s *sitting) peer(field, script string, arguments ...string) (float64, usage) {
	used := execute(nil, s.python, append([]string{filepath.Join("pipeline/internal/bench/peers", script)}, arguments...)...)
	var fields map[string]any
	check(json.Unmarshal(used.output, &fields))
	return fields[field].(float64), used
}

// heading starts a Markdown table.
func heading(title string, columns ...string) {
	fmt.Printf("\n%s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }
