package fragment

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const (
	excerptSize = 32 << 10
	blockSize   = excerptSize / 4
	maxClues    = 32
)

// Excerpt returns the text, or the part of a large one that has most in common with old.
func Excerpt(text, old string) string {
	if len(text) <= excerptSize {
		return text
	}
	clues := cluesOf(old)
	// Find the block with the most of the clues. Blocks overlap by half.
	best, bestScore := 0, 0
	for at := 0; at < len(text); at += blockSize / 2 {
		block, score := text[at:min(at+blockSize, len(text))], 0
		for _, clue := range clues {
			if strings.Contains(block, clue) {
				score += len(clue)
			}
		}
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	// Put that block in the middle, and cut at line breaks where there are any nearby.
	start := min(max(best-(excerptSize-blockSize)/2, 0), len(text)-excerptSize)
	part := text[start : start+excerptSize]
	if start > 0 {
		part = part[strings.IndexByte(part[:blockSize], '\n')+1:]
	}
	lastBreak := strings.LastIndexByte(part, '\n')
	if start+excerptSize < len(text) && lastBreak > len(part)-blockSize {
		part = part[:lastBreak+1]
	}
	return strings.ToValidUTF8(part, "\ufffd")
}

// cluesOf returns the longest lines and the longest words of old.
func cluesOf(old string) []string {
	old = old[:min(len(old), blockSize)]
	lines := strings.Split(trimLines(old), "\n")
	words := strings.FieldsFunc(old, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	var clues []string
	for _, all := range [][]string{lines, words} {
		slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		all = slices.Compact(all)
		clues = append(clues, all[:min(len(all), maxClues)]...)
	}
	return clues
}
