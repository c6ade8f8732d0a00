package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// member is a file of an archive, and where to read it.
type member struct {
	name, source string
	mode         fs.FileMode
}

// committed returns the time of the commit that was built, which dates every member.
func committed(info *buildinfo.BuildInfo) (at time.Time) {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			at, _ = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return at
}

func tarball(folder string, members []member, at time.Time) ([]byte, error) {
	var content bytes.Buffer
	compressed := gzip.NewWriter(&content)
	archive := tar.NewWriter(compressed)
	err := copyMembers(members, func(m member, size int) (io.Writer, error) {
		return archive, archive.WriteHeader(&tar.Header{Name: folder + "/" + m.name, Mode: int64(m.mode), Size: int64(size), ModTime: at})
	})
	err = errors.Join(err, archive.Close(), compressed.Close())
	return content.Bytes(), err
}

func zipped(folder string, members []member, at time.Time) ([]byte, error) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	err := copyMembers(members, func(m member, _ int) (io.Writer, error) {
		header := &zip.FileHeader{Name: folder + "/" + m.name, Method: zip.Deflate, Modified: at}
		header.SetMode(m.mode)
		return archive.CreateHeader(header)
	})
	err = errors.Join(err, archive.Close())
	return content.Bytes(), err
}

func copyMembers(members []member, create func(m member, size int) (io.Writer, error)) error {
	for _, m := range members {
		content, err := os.ReadFile(m.source)
		if err != nil {
			return err
		}
		w, err := create(m, len(content))
		if err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	return nil
}
