package wire

import (
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/tools"
)

// The guest writes these texts into results, and the host looks for them there.

// FileHeader is the line above each file in a result of read_many_files.
func FileHeader(path string) string { return "--- " + path + " ---\n" }

// FilesIn returns the paths in the headers of such a result. A file's own text can imitate one.
func FilesIn(output string) (paths []string) {
	for line := range strings.Lines(output) {
		rest, starts := strings.CutPrefix(line, "--- ")
		path, ends := strings.CutSuffix(rest, " ---\n")
		if starts && ends {
			paths = append(paths, path)
		}
	}
	return paths
}

// NoNewOutput starts the result of a read_job that found none.
const NoNewOutput = "No new output.\n"

// JobRunning starts the line that says that a job has not ended.
func JobRunning(id int) string { return "Job " + strconv.Itoa(id) + " is running: " }

// Failure returns the result of a call that could not be carried out.
func Failure(err error) tools.Result { return tools.Result{Error: err.Error()} }
