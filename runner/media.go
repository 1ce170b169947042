package runner

import (
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/session/chat"
	"github.com/sandbox/sandbox/tools"
)

// maxMedia bounds the images and PDFs in a history, which every request carries, a third larger as base64.
const maxMedia = 10_000_000

func mediaSize(media []tools.Media) (size int) {
	for _, m := range media {
		size += len(m.Data)
	}
	return size
}

// limitMedia refuses the results that would take one step past maxMedia.
func limitMedia(results []tools.Result) {
	left := maxMedia
	for i, result := range results {
		if size := mediaSize(result.Media); size <= left {
			left -= size
			continue
		}
		results[i] = tools.Result{Error: fmt.Sprintf(
			"Left out: one step can attach at most %d MB. Ask for it again in a later step.", maxMedia/1_000_000)}
	}
}

// newestMedia returns messages with only as many of the newest attachments as fit in room bytes, and whether any had to
// go. A note with the reason why stands in the place of each. The given messages stay as they are.
func newestMedia(messages []chat.Message, room int, why string) (kept []chat.Message, dropped bool) {
	kept = messages
	for i, message := range slices.Backward(messages) {
		for j, part := range message.Parts {
			if size := mediaSizeOf(part); size <= room {
				room -= size
				continue
			}
			if !dropped {
				kept = slices.Clone(messages)
				dropped = true
			}
			kept[i].Parts = slices.Clone(kept[i].Parts)
			kept[i].Parts[j] = replaceMedia(part, "\n[attachment left out: "+why+"]")
		}
	}
	return kept, dropped
}

func mediaSizeOf(part chat.Part) int {
	switch {
	case part.Media != nil:
		return len(part.Media.Data)
	case part.Result != nil:
		return mediaSize(part.Result.Media)
	default:
		return 0
	}
}

// replaceMedia returns a part with a note in the place of its attachments.
func replaceMedia(part chat.Part, note string) chat.Part {
	if part.Result == nil {
		return chat.Part{Text: note}
	}
	result := *part.Result
	result.Output += note
	result.Media = nil
	return chat.Part{Result: &result}
}
