//go:build linux

package files

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/sandbox/sandbox/tools"
	"github.com/sandbox/sandbox/tools/guest/internal/grep"
	"github.com/sandbox/sandbox/tools/guest/internal/plain"
)

// query is one call of grep_search: its checked arguments, and what it has found.
type query struct {
	tools.GrepSearch
	pattern  *grep.Pattern
	except   *regexp.Regexp
	encoding plain.Encoding
	globs    []string
	limit    int

	found shortlist[[]grep.Match]
	// included counts the files that were searched, and notUTF8 has those in which the encoding may have mattered.
	included atomic.Int64
	notUTF8  shortlist[struct{}]
}

func newQuery(a tools.GrepSearch) (q *query, err error) {
	if a.Context > maxContextLines {
		return nil, fmt.Errorf("context can be at most %d; read_file reads a longer range", maxContextLines)
	}
	q = &query{GrepSearch: a, globs: splitGlobs(a.Include), limit: min(cmp.Or(a.TotalMaxMatches, maxMatches), maxMatches)}
	// One match past the limit shows that there are more.
	q.found.limit = q.limit + 1
	q.notUTF8.limit = 1
	expr, flags := a.Pattern, ""
	if a.FixedStrings {
		expr = regexp.QuoteMeta(expr)
	}
	if a.CaseSensitive != nil && !*a.CaseSensitive {
		flags = "(?i)"
	}
	q.pattern, err = grep.Compile(flags + expr)
	if err != nil {
		return nil, fmt.Errorf(`%w; pattern is an RE2 regular expression, in which literal punctuation needs a \ before it, unless you set fixed_strings`, err)
	}
	if a.ExcludePattern != "" {
		q.except, err = compileBounded(flags + a.ExcludePattern)
		if err != nil {
			return nil, fmt.Errorf("%w; exclude_pattern is an RE2 regular expression for lines, not a glob", err)
		}
	}
	if err := checkGlob(a.Include); err != nil {
		return nil, err
	}
	q.encoding, err = plain.Lookup(a.Encoding)
	return q, err
}

// compileBounded is regexp.Compile, with the bound that package grep puts on the size of an expression.
func compileBounded(expr string) (*regexp.Regexp, error) {
	if _, err := grep.Compile(expr); err != nil {
		return nil, err
	}
	return regexp.Compile(expr)
}

// splitGlobs splits a list of globs at the commas that belong to none of them.
func splitGlobs(list string) (globs []string) {
	start, depth := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth == 0:
			globs = append(globs, strings.TrimSpace(list[start:i]))
			start = i + 1
		}
	}
	if start > 0 {
		globs = append(globs, strings.TrimSpace(list[start:]))
	}
	if list != "" {
		// A name can hold a comma too.
		globs = append(globs, list)
	}
	return globs
}

func (q *query) newSearcher() *grep.Searcher {
	searcher := q.pattern.NewSearcher()
	searcher.Encoding, searcher.Except = q.encoding, q.except
	return searcher
}

// search adds what one file holds to the findings.
func (q *query) search(ctx context.Context, searcher *grep.Searcher, path string, file io.ReaderAt) error {
	limit := q.found.limit
	if q.NamesOnly {
		limit = 1
	}
	matches, err := searcher.Search(ctx, file, limit)
	if len(matches) > 0 {
		q.found.add(path, len(matches), matches)
	}
	if searcher.NotUTF8 && (len(matches) > 0 || !isASCII(q.Pattern)) {
		q.notUTF8.add(path, 1, struct{}{})
	}
	return err
}
