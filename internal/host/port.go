package host

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
)

const (
	// A bootstrap that leads a connection to the port, away from where it was meant to go, first sends
	// this byte, the host:port that was meant, and a newline. It expects no reply, so that the client
	// above it notices nothing.
	divertedMark = 0
	// tlsHandshake is the first byte that a TLS client sends.
	tlsHandshake = 0x16
)

var (
	requestLine = regexp.MustCompile(`^[A-Z]+( |$)`)
	// serverSpeaksFirst matches the ports of FTP, SSH, SMTP and MySQL, whose clients begin by waiting.
	serverSpeaksFirst = regexp.MustCompile(`:(21|22|25|587|3306)$`)
	// notHTTPS matches the ports of mail servers, databases and brokers whose clients begin with TLS, as a browser does.
	notHTTPS = regexp.MustCompile(`:(465|636|1433|2484|5432|5671|6379|6380|7687|8883|909[2-8]|9111|9142|11211|27017|61617)$`)
)

// port is a process's listener. Closing it closes its connections too, hijacked ones included.
type port struct {
	net.Listener
	// notHTTP takes over a diverted connection that the tap could not understand.
	notHTTP func(target string, client net.Conn, input io.Reader)

	mu sync.Mutex
	// open is nil once the port is closed.
	open map[*conn]struct{}
}

func (p *port) Accept() (net.Conn, error) {
	accepted, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil {
		accepted.Close()
		return nil, net.ErrClosed
	}
	c := &conn{Conn: accepted, port: p}
	p.open[c] = struct{}{}
	return c, nil
}

func (p *port) Close() error {
	p.mu.Lock()
	open := p.open
	p.open = nil
	p.mu.Unlock()
	for c := range open {
		// A reset leaves no socket in TIME_WAIT, of which thousands of starts would use up the ports.
		_ = c.Conn.(*net.TCPConn).SetLinger(0)
		c.Conn.Close()
	}
	return p.Listener.Close()
}

// conn presents a diverted connection as one from a client that knows of proxies: TLS gets a CONNECT
// request in front of it, and plain HTTP already names its host.
type conn struct {
	net.Conn
	port *port
	// input is nil until the first bytes have been looked at.
	input io.Reader
	// unasked collects the reply to a CONNECT that the client did not send. It is nil at other times.
	unasked *bytes.Buffer
}

func (c *conn) Read(b []byte) (int, error) {
	if c.input == nil {
		if err := c.readPreamble(); err != nil {
			return 0, err
		}
	}
	return c.input.Read(b)
}

func (c *conn) readPreamble() error {
	buffered := bufio.NewReaderSize(c.Conn, 512)
	c.input = buffered
	first, err := buffered.Peek(1)
	if err != nil || first[0] != divertedMark {
		return err
	}
	line, err := buffered.ReadSlice('\n')
	if err != nil {
		return err
	}
	target := string(line[1 : len(line)-1])
	var opening []byte
	if !serverSpeaksFirst.MatchString(target) {
		if _, err = buffered.Peek(1); err != nil {
			return err
		}
		if opening, _ = buffered.Peek(buffered.Buffered()); requestLine.Match(opening) {
			return nil
		}
	}
	if len(opening) == 0 || opening[0] != tlsHandshake || notHTTPS.MatchString(target) {
		c.port.notHTTP(target, c.Conn, buffered)
		return io.EOF
	}
	c.unasked = new(bytes.Buffer)
	c.input = io.MultiReader(strings.NewReader("CONNECT "+target+" HTTP/1.1\r\nHost: "+target+"\r\n\r\n"), buffered)
	return nil
}

func (c *conn) Write(b []byte) (int, error) {
	if c.unasked == nil {
		return c.Conn.Write(b)
	}
	c.unasked.Write(b)
	_, rest, complete := bytes.Cut(c.unasked.Bytes(), []byte("\r\n\r\n"))
	if !complete {
		return len(b), nil
	}
	c.unasked = nil
	_, err := c.Conn.Write(rest)
	return len(b), err
}

func (c *conn) Close() error {
	c.port.mu.Lock()
	delete(c.port.open, c)
	c.port.mu.Unlock()
	return c.Conn.Close()
}
