package session

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// header is the first line of a file of records.
type header struct {
	Format int `json:"format"`
}

// recordFile is an append-only file of JSON lines. Each record is one write, so it survives the process's death.
type recordFile struct {
	path string
	file *os.File
	size int64
	// torn says that the last line lacks its end, so the next record must start a new one.
	torn bool
}

func (r *recordFile) open() error {
	if r.file != nil {
		return nil
	}
	file, err := os.OpenFile(r.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if r.size, err = file.Seek(0, io.SeekEnd); err != nil {
		return errors.Join(err, file.Close())
	}
	r.file = file
	if r.size == 0 {
		return r.append(fmt.Appendf(nil, `{"format":%d}`, Format))
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], r.size-1)
	r.torn = last[0] != '\n'
	return err
}

func (r *recordFile) append(record []byte) error {
	if err := r.open(); err != nil {
		return err
	}
	if r.torn {
		record = append([]byte{'\n'}, record...)
	}
	n, err := r.file.Write(append(record, '\n'))
	r.size += int64(n)
	if n > 0 {
		r.torn = err != nil
	}
	return err
}

func (r *recordFile) close() error {
	if r.file == nil {
		return nil
	}
	err := r.file.Close()
	r.file = nil
	return err
}

// readRecords passes each record of a file to use, which reports whether it made sense, and counts the others.
func readRecords(path string, use func(line []byte) bool) (damaged int, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	for first := true; ; first = false {
		line, err := reader.ReadBytes('\n')
		var head header
		switch {
		case first && json.Unmarshal(line, &head) == nil && head.Format > 0:
			if head.Format > Format {
				return 0, newerFormat(filepath.Base(filepath.Dir(path)), head.Format)
			}
		case len(bytes.TrimSpace(line)) > 0 && !use(line):
			damaged++
		}
		if errors.Is(err, io.EOF) {
			return damaged, nil
		}
		if err != nil {
			return damaged, err
		}
	}
}
