package broker

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

// A value could be fetched a few bytes at a time, in pieces too short to recognise. So the server is asked for a
// margin on each side of a range, and the margins are cut off once the whole has been masked.

var oneRange = regexp.MustCompile(`^bytes=(\d{0,18})-(\d{0,18})$`)

// byteRange is the part that a client asked for. A bound that it left out is negative; without first, last is the
// length of a suffix.
type byteRange struct {
	first, last, margin int64
}

// widenRange adds the margins to a request for one range, and returns that range. Any other Range header is dropped,
// as a server may do.
func widenRange(req *http.Request, margin int64) *byteRange {
	bounds := oneRange.FindStringSubmatch(req.Header.Get("Range"))
	req.Header.Del("Range")
	req.Header.Del("Request-Range")
	if bounds == nil || req.Method != http.MethodGet {
		return nil
	}
	r := &byteRange{first: bound(bounds[1]), last: bound(bounds[2]), margin: margin}
	switch {
	case r.first < 0 && r.last > 0:
		req.Header.Set("Range", fmt.Sprintf("bytes=-%d", r.last+margin))
	case r.first >= 0 && r.last < 0:
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", max(r.first-margin, 0)))
	case r.first >= 0 && r.last >= r.first:
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", max(r.first-margin, 0), r.last+margin))
	default:
		return nil
	}
	// Part of a compressed body cannot be unpacked.
	req.Header.Set("Accept-Encoding", "identity")
	return r
}

// bound reads one side of a range, and returns -1 if that is left out.
func bound(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// within returns the first and the last byte of the range in a body of that size.
func (r *byteRange) within(size int64) (first, last int64) {
	switch {
	case r.first < 0:
		return max(size-r.last, 0), size - 1
	case r.last < 0:
		return r.first, size - 1
	}
	return r.first, min(r.last, size-1)
}

// maskPart masks a partial response, and narrows it to the range that the client asked for.
func (f *forms) maskPart(resp *http.Response, r *byteRange) error {
	var from, to, size int64
	_, err := fmt.Sscanf(resp.Header.Get("Content-Range"), "bytes %d-%d/%d", &from, &to, &size)
	first, last := r.within(size)
	hasMargins := from >= 0 && from <= max(first-r.margin, 0) && to >= min(last+r.margin, size-1)
	lengthFits := resp.ContentLength < 0 || resp.ContentLength == to-from+1
	encoding := contentEncoding(resp)
	isPlain := encoding == "" || encoding == "identity"
	if err != nil || !hasMargins || !lengthFits || !isPlain {
		return fmt.Errorf("it is not the part that was asked for, so %w", ErrUnreadable)
	}
	f.maskHeader(resp.Header)
	if first > last {
		resp.StatusCode, resp.ContentLength = http.StatusRequestedRangeNotSatisfiable, 0
		resp.Header.Set("Content-Range", fmt.Sprintf("bytes */%d", size))
		replaceBody(resp, http.NoBody)
		return nil
	}
	masked := f.reader(resp.Body)
	if _, err := io.CopyN(io.Discard, masked, first-from); err != nil {
		return fmt.Errorf("it broke off, so %w", ErrUnreadable)
	}
	resp.ContentLength = last - first + 1
	resp.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, size))
	replaceBody(resp, io.LimitReader(masked, resp.ContentLength))
	return nil
}
