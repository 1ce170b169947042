package console

import (
	"bytes"
	"context"
	"io"
	"os"
)

// maxHeld bounds what a writer holds back during a question. Past it, the writer waits for the answer.
const maxHeld = 1 << 20

// guard keeps other output from scrolling a question away.
type guard struct {
	prompter *Prompter
	to       io.Writer
	held     bytes.Buffer
}

// Guard returns a writer to w that holds its output back while a question is open.
func (p *Prompter) Guard(w io.Writer) io.Writer { return &guard{prompter: p, to: w} }

func (g *guard) Write(data []byte) (int, error) {
	p := g.prompter
	for {
		p.mu.Lock()
		if !p.asking {
			defer p.mu.Unlock()
			return g.to.Write(data)
		}
		if g.held.Len() < maxHeld {
			defer p.mu.Unlock()
			if g.held.Len() == 0 {
				p.guarded = append(p.guarded, g)
			}
			return g.held.Write(data)
		}
		p.mu.Unlock()
		// The buffer is full: wait until the question has been answered, and try again.
		p.turn <- struct{}{}
		<-p.turn
	}
}

// hold makes the guarded writers keep their output, until release writes it.
func (p *Prompter) hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asking = true
}

func (p *Prompter) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, g := range p.guarded {
		_, _ = g.held.WriteTo(g.to) // A writer that is broken says so at its next write.
		g.held.Reset()
	}
	p.asking, p.guarded = false, nil
}

// Input returns a reader of stdin, a terminal, that leaves the answers to questions alone. It ends with ctx.
func (p *Prompter) Input(ctx context.Context, stdin *os.File) io.Reader {
	return readerFunc(func(data []byte) (int, error) {
		for {
			if err := awaitInput(ctx, stdin); err != nil {
				return 0, err
			}
			p.turn <- struct{}{}
			// A question may have taken the input while we waited for it to end.
			if HasInput(stdin, 0) {
				defer func() { <-p.turn }()
				return stdin.Read(data)
			}
			<-p.turn
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(data []byte) (int, error) { return f(data) }
