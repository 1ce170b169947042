//go:build linux

package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/sandbox/sandbox/tools"
)

// mediaType returns the file's type if every model accepts it as inline data, and otherwise "". The content decides:
// a wrong type would fail every later request of the session.
func (s *source) mediaType() string {
	starts := func(at int, magic string) bool {
		return len(s.head) > at && bytes.HasPrefix(s.head[at:], []byte(magic))
	}
	switch {
	case starts(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case starts(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case starts(0, "RIFF") && starts(8, "WEBP"):
		return "image/webp"
	case starts(0, "%PDF-"):
		return "application/pdf"
	}
	return ""
}

func (s *source) media() (tools.Media, error) {
	if s.size > maxMediaFile {
		return tools.Media{}, fmt.Errorf("%s is %s, and an image or PDF can be at most %s; make a smaller copy in /tmp and read that",
			s.name, sizeText(s.size), sizeText(maxMediaFile))
	}
	data := make([]byte, s.size)
	if _, err := s.ReadAt(data, 0); err != nil {
		return tools.Media{}, fmt.Errorf("reading %s: %w", s.name, err)
	}
	if !complete(s.mediaType(), data) {
		return tools.Media{}, fmt.Errorf("%s starts like %s but is cut off or damaged, so it cannot be shown; run_shell_command can inspect it",
			s.name, s.mediaType())
	}
	return tools.Media{MIMEType: s.mediaType(), Data: data}, nil
}

// complete follows a file's outer structure to its end. It decodes nothing, since a small image can unpack to gigabytes.
func complete(mediaType string, data []byte) bool {
	switch mediaType {
	case "image/png":
		return completePNG(data)
	case "image/jpeg":
		return completeJPEG(data)
	case "image/webp":
		const header = 8
		size := int64(binary.LittleEndian.Uint32(data[4:]))
		return size > int64(len("WEBPVP8 ")) && header+size <= int64(len(data))
	}
	const pdfTail = 2048
	return bytes.Contains(data[max(len(data)-pdfTail, 0):], []byte("%%EOF"))
}

// completePNG checks each chunk: a length, a type, the data, and a checksum of the last two.
func completePNG(data []byte) bool {
	const signature, frame = 8, 12
	pixels := false
	for rest := data[signature:]; len(rest) >= frame; {
		size := int64(binary.BigEndian.Uint32(rest))
		if frame+size > int64(len(rest)) || crc32.ChecksumIEEE(rest[4:8+size]) != binary.BigEndian.Uint32(rest[8+size:]) {
			return false
		}
		switch string(rest[4:8]) {
		case "IDAT":
			pixels = true
		case "IEND":
			return pixels
		}
		rest = rest[frame+size:]
	}
	return false
}

// completeJPEG skips the segments before the picture, since a thumbnail in one of them has an end marker of its own.
func completeJPEG(data []byte) bool {
	const marker, startOfScan, endOfImage = 0xff, 0xda, 0xd9
	for rest := data[2:]; len(rest) >= 4; {
		switch {
		case rest[0] != marker || rest[1] == marker || rest[1] == 0: // padding, which decoders pass over
			rest = rest[1:]
		case rest[1] == startOfScan:
			return bytes.Contains(rest, []byte{marker, endOfImage})
		default:
			rest = rest[min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest)):]
		}
	}
	return false
}
