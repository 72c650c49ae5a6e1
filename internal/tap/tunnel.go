package tap

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
)

const tlsHandshakeRecord = 0x16

// tunnel plays the host that a CONNECT asks for, until the client closes the connection.
func (in *interceptor) tunnel(w http.ResponseWriter, r *http.Request) {
	raw, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, "CONNECT needs HTTP/1.1", http.StatusHTTPVersionNotSupported)
		return
	}
	_, _ = io.WriteString(raw, "HTTP/1.1 200 Connection established\r\n\r\n")
	first, err := buffered.Peek(1)
	if err != nil {
		_ = raw.Close()
		return
	}
	var conn net.Conn = peekedConn{raw, buffered.Reader}
	// Node's fetch tunnels plain HTTP too.
	if first[0] == tlsHandshakeRecord {
		host := r.URL.Hostname()
		conn = tls.Server(conn, &tls.Config{
			NextProtos: []string{"http/1.1", "h2"},
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				return in.authority.certificate(cmp.Or(hello.ServerName, host))
			},
		})
	}
	server := &http.Server{Handler: in, ErrorLog: log.New(io.Discard, "", 0)}
	// Serve returns at its second Accept, and the connection's goroutine lives as long as the connection.
	_ = server.Serve(&oneConnListener{conn: conn, addr: raw.LocalAddr()})
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) {
	if c.reader.Buffered() > 0 {
		return c.reader.Read(p)
	}
	return c.Conn.Read(p)
}

type oneConnListener struct {
	conn net.Conn
	addr net.Addr
}

func (l *oneConnListener) Accept() (net.Conn, error) {
	conn := l.conn
	if conn == nil {
		return nil, net.ErrClosed
	}
	l.conn = nil
	return conn, nil
}

func (l *oneConnListener) Close() error   { return nil }
func (l *oneConnListener) Addr() net.Addr { return l.addr }
