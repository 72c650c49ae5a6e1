package host

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// The most that is kept of a process's output between two readings: its beginning and its end.
const (
	logHeadBytes = 768 << 10
	logTailBytes = 256 << 10
)

var logBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// logPipe collects a process's stdout and stderr.
type logPipe struct {
	reader *os.File
	raw    syscall.RawConn

	mu         sync.Mutex
	head, tail []byte
	dropped    int
}

// newLogPipe returns the pipe and the end to give to the process.
func newLogPipe() (*logPipe, *os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	writer.Fd() // makes it blocking, as a program expects of its stdout
	raw, err := reader.SyscallConn()
	if err != nil {
		return nil, nil, errors.Join(err, reader.Close(), writer.Close())
	}
	return &logPipe{reader: reader, raw: raw}, writer, nil
}

// follow keeps the pipe from filling up, until it ends or is closed.
func (l *logPipe) follow() {
	for ended := false; !ended; {
		err := l.raw.Read(func(fd uintptr) bool {
			err := l.drain(fd)
			ended = err != nil && !errors.Is(err, syscall.EAGAIN)
			return !errors.Is(err, syscall.EAGAIN)
		})
		ended = ended || err != nil
	}
}

// drain reads what the pipe holds, but gives way in a flood, returning nil.
func (l *logPipe) drain(fd uintptr) error {
	buffer := logBuffers.Get().(*[64 << 10]byte)
	defer logBuffers.Put(buffer)
	l.mu.Lock()
	defer l.mu.Unlock()
	for range 16 {
		n, err := syscall.Read(int(fd), buffer[:])
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return err
		case n == 0:
			return os.ErrClosed
		default:
			l.keep(buffer[:n])
		}
	}
	return nil
}

func (l *logPipe) keep(output []byte) {
	n := min(len(output), logHeadBytes-len(l.head))
	l.head = append(l.head, output[:n]...)
	l.tail = append(l.tail, output[n:]...)
	if len(l.tail) > 2*logTailBytes {
		l.trimTail()
	}
}

func (l *logPipe) trimTail() {
	if extra := len(l.tail) - logTailBytes; extra > 0 {
		l.dropped += extra
		l.tail = l.tail[:copy(l.tail, l.tail[extra:])]
	}
}

func (l *logPipe) catchUp() {
	_ = l.raw.Control(func(fd uintptr) { _ = l.drain(fd) })
}

// lines takes all that has been written so far.
func (l *logPipe) lines() []string {
	l.catchUp()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trimTail()
	output := l.head
	if l.dropped > 0 {
		output = fmt.Appendf(output, "\n[%d bytes of output left out]\n", l.dropped)
	}
	output = append(output, l.tail...)
	l.head, l.tail, l.dropped = nil, nil, 0
	var lines []string
	for line := range strings.Lines(string(bytes.ToValidUTF8(output, []byte("\uFFFD")))) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

func (l *logPipe) close() {
	l.catchUp()
	l.reader.Close()
}
