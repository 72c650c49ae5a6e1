// Package bridge talks to the plugin inside a running LocalStack.
package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aftermath/aftermath/localstack/internal/plugin"
)

// patience is longer than the plugin's own, so that a stuck poller is reported by the plugin.
const patience = 2 * time.Minute

// Errors of Connect that waiting will not cure.
var (
	ErrNoPlugin    = errors.New("it does not have Aftermath's plugin")
	ErrOtherPlugin = errors.New("it has the plugin of another version of Aftermath")
)

// ErrStopped says that LocalStack went away.
var ErrStopped = errors.New("LocalStack stopped during the run")

// Conn is a lease on a LocalStack, which exits when it has none. It is safe for concurrent use.
type Conn struct {
	// Endpoint is LocalStack's URL.
	Endpoint string
	// Lease names this connection to the plugin.
	Lease string

	transport *http.Transport
	hangUp    context.CancelFunc
	broken    chan struct{}
}

// Connect takes a lease.
func Connect(ctx context.Context, endpoint string) (*Conn, error) {
	// The lease outlives ctx. The transport knows no proxy and follows no redirect.
	held, hangUp := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, hangUp)()
	c := &Conn{
		Endpoint: endpoint, hangUp: hangUp, broken: make(chan struct{}),
		transport: &http.Transport{ResponseHeaderTimeout: patience, MaxIdleConnsPerHost: 16, DisableCompression: true},
	}
	if err := c.hold(held); err != nil {
		c.Drop()
		return nil, err
	}
	return c, nil
}

func (c *Conn) hold(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Endpoint+"/_aftermath/hold", nil)
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(request) //nolint:bodyclose // The end of ctx closes it.
	if err != nil {
		return err
	}
	var hello struct{ Lease, Plugin string }
	if json.NewDecoder(response.Body).Decode(&hello) != nil || hello.Lease == "" {
		return ErrNoPlugin
	}
	if hello.Plugin != plugin.Digest() {
		return ErrOtherPlugin
	}
	c.Lease = hello.Lease
	go func() {
		_, _ = io.Copy(io.Discard, response.Body)
		close(c.broken)
	}()
	return nil
}

// Err says, without a request, whether LocalStack has gone.
func (c *Conn) Err() error {
	select {
	case <-c.broken:
		return stopped(errors.New("its connection broke"))
	default:
		return nil
	}
}

func stopped(cause error) error {
	return fmt.Errorf("%w (%w): check that it was not killed or short of memory, and run again", ErrStopped, cause)
}

// Do sends a request to LocalStack.
func (c *Conn) Do(request *http.Request) (*http.Response, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil && request.Context().Err() == nil {
		return nil, stopped(err)
	}
	return response, err
}

// Call runs one of the plugin's operations.
func (c *Conn) Call(ctx context.Context, operation string, arguments, answer any) error {
	body, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Endpoint+"/_aftermath/"+operation, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		trace, _ := io.ReadAll(response.Body)
		return fmt.Errorf("the plugin failed inside LocalStack at %q (it is written for LocalStack 4.14.0):\n%s", operation, trace)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// Release removes what this lease still has in LocalStack, and says whether LocalStack is gone: the
// last lease stops it.
func (c *Conn) Release(ctx context.Context) (gone bool, err error) {
	defer c.Drop()
	var answer struct{ Last bool }
	if err := c.Call(ctx, "release", map[string]string{"lease": c.Lease}, &answer); errors.Is(err, ErrStopped) {
		return true, nil
	} else if err != nil || !answer.Last {
		return false, err
	}
	// LocalStack exits in place of answering.
	_ = c.Call(ctx, "exit", nil, &answer)
	return true, nil
}

// Drop breaks the connection without a word, as the death of this process would.
func (c *Conn) Drop() {
	c.hangUp()
	c.transport.CloseIdleConnections()
}
