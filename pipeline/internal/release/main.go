// Release builds an archive of ballast for each platform, with the manual and
// the licences of what is linked in. It runs in the root of a clone. The same
// commit and Go version give the same bytes.
package main

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	out := flag.String("out", "dist", "the folder for the archives")
	flag.Parse()
	platforms := flag.Args()
	if len(platforms) == 0 {
		platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
	}
	log.SetFlags(0)
	if err := release(context.Background(), *out, platforms); err != nil {
		log.Fatal(err)
	}
}

func release(ctx context.Context, out string, platforms []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		name, content, err := pack(ctx, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), content, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(content), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

// pack returns the name and content of a platform's archive.
func pack(ctx context.Context, platform string) (string, []byte, error) {
	scratch, err := os.MkdirTemp("", "ballast-release")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	system, processor, _ := strings.Cut(platform, "/")
	program, extension, write := "ballast", ".tar.gz", tarball
	if system == "windows" {
		program, extension, write = "ballast.exe", ".zip", zipped
	}
	target, built := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + processor}, filepath.Join(scratch, program)
	if _, err := goTool(ctx, target, "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", built, "."); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(built)
	if err != nil {
		return "", nil, err
	}
	if info.Main.Version == "(devel)" {
		return "", nil, fmt.Errorf("the version comes from git, so build in a clone")
	}
	members, err := contents(ctx, target)
	if err != nil {
		return "", nil, err
	}
	folder := strings.Join([]string{"ballast", info.Main.Version, system, processor}, "_")
	content, err := write(folder, append(members, member{name: program, source: built, mode: 0o755}), committed(info))
	return folder + extension, content, err
}

// contents lists the manual, and the licences of Go and of the modules that a target links.
func contents(ctx context.Context, target []string) ([]member, error) {
	members := []member{{"README.md", "README.md", 0o644}}
	if err := filepath.WalkDir("docs", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			members = append(members, member{filepath.ToSlash(path), path, 0o644})
		}
		return err
	}); err != nil {
		return nil, err
	}
	modules, err := goTool(ctx, target, "list", "-deps", "-f", "{{with .Module}}{{.Path}} {{.Dir}}{{else}}go {{.Root}}{{end}}", ".")
	if err != nil {
		return nil, err
	}
	seen := make(map[string]bool)
	for line := range strings.Lines(modules) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seen[module] {
			continue
		}
		seen[module] = true
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := strings.ToUpper(entry.Name())
			if !entry.IsDir() && (strings.HasPrefix(name, "LICEN") || strings.HasPrefix(name, "NOTICE") || strings.HasPrefix(name, "COPYING")) {
				members = append(members, member{"licences/" + module + "/" + entry.Name(), filepath.Join(dir, entry.Name()), 0o644})
			}
		}
	}
	return members, nil
}

func goTool(ctx context.Context, environment []string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", args...)
	command.Env, command.Stderr = append(os.Environ(), environment...), os.Stderr
	output, err := command.Output()
	return string(output), err
}
