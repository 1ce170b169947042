package notation

import "strings"

// maxWord is how many bytes of a word are compared, since a hostile file may hold a very long one.
const maxWord = 64

// Nearest returns the closest of words, and how many edits away it is. Letter case costs nothing.
func Nearest(word string, words []string) (nearest string, edits int) {
	word = strings.ToLower(word[:min(len(word), maxWord)])
	edits = 2 * maxWord
	for _, candidate := range words {
		if d := distance(word, strings.ToLower(candidate)); d < edits {
			nearest, edits = candidate, d
		}
	}
	return nearest, edits
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	// d[i][j] is the distance between a[:i] and b[:j].
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			deletion := d[i-1][j] + 1
			insertion := d[i][j-1] + 1
			substitution := d[i-1][j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			d[i][j] = min(deletion, insertion, substitution)
			swapped := i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]
			if swapped {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
