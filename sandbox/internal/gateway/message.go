package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// requestBody says when a request has been read to its end, after which the connection is free for the next.
type requestBody struct {
	r      io.Reader
	done   chan struct{}
	finish func()
}

func newRequestBody(r io.Reader) *requestBody {
	done := make(chan struct{})
	return &requestBody{r: r, done: done, finish: sync.OnceFunc(func() { close(done) })}
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if errors.Is(err, io.EOF) {
		b.finish()
	}
	return n, err
}

func (b *requestBody) finished() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// hopByHop lists the headers that always concern one hop only. The header Connection may name more.
var hopByHop = []string{
	"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// endToEnd returns a copy without the headers that concern one hop only.
func endToEnd(header http.Header) http.Header {
	h := header.Clone()
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		h.Del(strings.TrimSpace(name))
	}
	for _, name := range hopByHop {
		h.Del(name)
	}
	return h
}

func writeHead(w io.Writer, resp *http.Response) error {
	var head bytes.Buffer
	fmt.Fprintf(&head, "HTTP/1.1 %03d %s\r\n", resp.StatusCode, http.StatusText(resp.StatusCode))
	// Only the gateway may say that it refused.
	_ = resp.Header.WriteSubset(&head, map[string]bool{refusedHeader: true})
	head.WriteString("\r\n")
	_, err := head.WriteTo(w)
	return err
}

// writeResponse passes the body on as it arrives, and leaves out trailers. A body that broke off stays unfinished.
func writeResponse(w io.Writer, req *http.Request, resp *http.Response, last bool) error {
	resp.Header = endToEnd(resp.Header)
	if last {
		resp.Header.Set("Connection", "close")
	}
	if req.Method == http.MethodHead || resp.StatusCode == http.StatusNoContent || resp.StatusCode == http.StatusNotModified {
		return writeHead(w, resp)
	}
	resp.Header.Del("Content-Length")
	chunked := resp.ContentLength < 0 && req.ProtoAtLeast(1, 1)
	if chunked {
		resp.Header.Set("Transfer-Encoding", "chunked")
	} else if resp.ContentLength >= 0 {
		resp.Header.Set("Content-Length", strconv.FormatInt(resp.ContentLength, 10))
	}
	if err := writeHead(w, resp); err != nil {
		return err
	}
	if !chunked {
		return copyGrowing(w, resp.Body)
	}
	chunks := &chunkWriter{w: w}
	if err := copyGrowing(chunks, resp.Body); err != nil {
		return err
	}
	_, err := chunks.Write(nil)
	return err
}

// chunkWriter sends each chunk in one write, since a write is a frame on the container's stream. An empty one ends the body.
type chunkWriter struct {
	w   io.Writer
	buf []byte
}

func (c *chunkWriter) Write(p []byte) (int, error) {
	c.buf = fmt.Appendf(c.buf[:0], "%x\r\n", len(p))
	c.buf = append(c.buf, p...)
	c.buf = append(c.buf, "\r\n"...)
	if _, err := c.w.Write(c.buf); err != nil {
		return 0, err
	}
	return len(p), nil
}
