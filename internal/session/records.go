package session

import (
	"errors"
	"fmt"
	"io"
	"os"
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
	r.size, err = file.Seek(0, io.SeekEnd)
	if err != nil {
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
	// A write that failed part of the way has left half a line. One that wrote nothing has changed nothing.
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
