package input

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"phased/internal/profile/perfdata"
)

// mainFile returns the header file in path if path is a folder that perf recorded, and otherwise path itself.
func mainFile(path string) string {
	header := path + "/" + perfdata.HeaderFile
	if info, err := os.Stat(header); err == nil && info.Mode().IsRegular() || os.IsPermission(err) {
		return header
	}
	return path
}

// threadFiles returns the per-thread files in the same folder as a header file, after following symbolic links.
func threadFiles(header string) ([]string, error) {
	resolved, err := filepath.EvalSymlinks(header)
	if err != nil || filepath.Base(resolved) != perfdata.HeaderFile {
		return nil, nil // A pipe or a renamed copy has no thread files.
	}
	return perfdata.ThreadFiles(filepath.Dir(resolved))
}

// Files describes the files that make up the profile at path, which is "-" for standard input.
func Files(path string) (files []fs.FileInfo) {
	if path == "-" {
		path = "/proc/self/fd/0"
	}
	header := mainFile(path)
	paths, _ := threadFiles(header) // Play reports any error later.
	if header != path {
		kernel, _ := fs.Glob(os.DirFS(path), "kcore_dir*/*")
		for _, name := range kernel {
			paths = append(paths, path+"/"+name)
		}
	}
	for _, path := range append(paths, header) {
		if info, err := os.Stat(path); err == nil {
			files = append(files, info)
		}
	}
	return files
}

// threads holds the open per-thread files of a `perf record --threads` folder.
type threads struct {
	ctx      context.Context
	progress Progress
	header   string
	files    []*os.File
}

func (t *threads) open() (readers []io.Reader, err error) {
	paths, err := threadFiles(t.header)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		t.files = append(t.files, file)
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		readers = append(readers, t.progress.Reader(cancellable{t.ctx, file}, "reading", info.Size()))
	}
	return readers, nil
}

func (t *threads) close() {
	for _, file := range t.files {
		_ = file.Close() // The file was only read, so nothing can be lost.
	}
}
