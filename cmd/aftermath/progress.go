package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/aftermath/aftermath/internal/draw"
)

// progressPeriod is how often a log is told that the command is still at work.
const progressPeriod = 10 * time.Second

// progressLine says what a command is doing. On a terminal that is one line which rewrites itself. A log
// gets a line for each step, and the latest state now and then.
type progressLine struct {
	mu sync.Mutex
	to io.Writer
	// width is how many characters fit on the terminal's line, or 0 for a log.
	width   int
	started time.Time
	latest  string
	ended   chan struct{}
}

func newProgressLine(cmd *cobra.Command) *progressLine {
	p := &progressLine{to: cmd.ErrOrStderr(), started: time.Now(), ended: make(chan struct{})}
	period := progressPeriod
	if isTerminal(p.to) {
		columns, _, _ := term.GetSize(int(p.to.(*os.File).Fd()))
		p.width, period = cmp.Or(columns, 80)-1, time.Second
	}
	go p.repeat(time.Tick(period))
	return p
}

func (p *progressLine) repeat(ticks <-chan time.Time) {
	for {
		select {
		case <-ticks:
			p.mu.Lock()
			p.print()
			p.mu.Unlock()
		case <-p.ended:
			return
		}
	}
}

// show tells of a step, such as an install or a build.
func (p *progressLine) show(text string) { p.set(text, true) }

// count tells how far the runs have come, which is too often for a log. Its first line says that they have begun.
func (p *progressLine) count(text string) { p.set(text, false) }

func (p *progressLine) set(text string, isStep bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	isFirst := p.latest == ""
	if p.latest = draw.Plain(text); isStep || isFirst || p.width > 0 {
		p.print()
	}
}

// say prints a line that stays.
func (p *progressLine) say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wipe()
	p.latest = ""
	fmt.Fprintln(p.to, draw.Plain(text))
}

// print cuts a terminal's line short, since one that wraps cannot be rewritten.
func (p *progressLine) print() {
	line := fmt.Sprintf("[%s] %s", draw.Span(time.Since(p.started).Truncate(time.Second).Seconds()), p.latest)
	switch {
	case p.latest == "":
	case p.width > 0:
		p.wipe()
		fmt.Fprintf(p.to, "%.*s", p.width, line)
	default:
		fmt.Fprintln(p.to, line)
	}
}

func (p *progressLine) wipe() {
	if p.width > 0 {
		fmt.Fprint(p.to, "\r\x1b[K")
	}
}

// end wipes the line for good, as work that was left behind may still report.
func (p *progressLine) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.to != io.Discard {
		p.wipe()
		p.to = io.Discard
		close(p.ended)
	}
}
