// Package tap is where every call that a handler makes ends. It takes the request off the wire, says
// what it reads and writes, and carries it out against a store, the backend or a stub. Nothing is
// ever forwarded to the network.
package tap

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/tap/objects"
	"github.com/aftermath/aftermath/internal/tap/providers"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/stack"
)

// World is all that one run's handlers can call. One goroutine at a time uses it.
type World struct {
	app       stack.App
	messaging http.Handler
	now       func() time.Time
	random    *rand.ChaCha8
	tables    *dynamo.Store
	// objects is nil until the first S3 call.
	objects *objects.Store

	providers *providers.Directory
	// created holds the objects that providers' made-up answers have created.
	created map[string][]plain.Object
	servers map[string]http.Handler
	stubs   []stub
	// written holds, by item, the writes that a stub's After waits for.
	written map[itemWrite]bool
	// lifetimes go by item, and the Data API's transactions by id.
	lifetimes    map[string]lifetimes
	transactions map[string]*transaction
	// answered holds the values that plain HTTP writes were answered with, by their longest word.
	answered map[string][]*answeredValue

	receipts map[tokenKey]*receipt
	// values holds the state that no store keeps.
	values map[resourceKey]string
	// records are the rows that an idempotency library has claimed.
	records map[resourceKey]bool
	// parameters and secrets hold what handlers wrote to SSM and Secrets Manager.
	parameters, secrets map[string]plain.Object
	// revealed lists the secret values that handlers were given.
	revealed []string
}

// A resourceKey names a row, or some other state that a call sets.
type resourceKey struct{ resource, key string }

// A tokenKey is an idempotency token, with the calls among which it holds.
type tokenKey struct{ holdsAmong, token string }

// An itemWrite is a write, as a stub's After names it, that was made for an item.
type itemWrite struct{ write, item string }

// NewWorld creates a run's world. Messaging serves the stack's queues, topics, buses and functions.
func NewWorld(app stack.App, messaging http.Handler, now func() time.Time, seed int64) *World {
	// The date is mixed in, so that the ids show as noise when an item is run again at another date.
	key := [32]byte{16: 't', 'a', 'p'}
	binary.LittleEndian.PutUint64(key[:], uint64(seed))
	binary.LittleEndian.PutUint64(key[8:], uint64(now().Unix()))
	return &World{
		app: app, messaging: messaging, now: now,
		random:    rand.NewChaCha8(key),
		tables:    dynamo.New(app.Stack.Tables, now),
		providers: providers.NewDirectory(app.Services), created: map[string][]plain.Object{},
		lifetimes: map[string]lifetimes{}, transactions: map[string]*transaction{}, servers: map[string]http.Handler{},
		stubs: compileStubs(app.Stubs), written: map[itemWrite]bool{}, answered: map[string][]*answeredValue{},
		receipts: map[tokenKey]*receipt{}, values: map[resourceKey]string{}, records: map[resourceKey]bool{},
		parameters: map[string]plain.Object{}, secrets: map[string]plain.Object{},
	}
}

// Tables returns the run's DynamoDB.
func (w *World) Tables() *dynamo.Store { return w.tables }

// Decode says what a request would read and write. It changes nothing.
func (w *World) Decode(r *Request) *Call {
	c := &Call{world: w, request: r, body: r.Body}
	c.aws = wire.Identify(r.Method, r.URL, r.Header, r.Body)
	tooLarge := r.tooLarge
	// S3 stores an encoded body as it is.
	if strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") && (c.aws == nil || c.aws.Service != "s3") {
		opened, err := plain.Gunzip(r.Body)
		if err == nil {
			c.body, c.aws = opened, wire.Identify(r.Method, r.URL, r.Header, opened)
		}
		tooLarge = tooLarge || errors.Is(err, plain.ErrTooLarge)
	}

	if c.aws == nil {
		c.decodeHTTP()
	} else {
		c.SignedAt = c.aws.SignedAt
		c.decodeAWS()
	}
	c.applyConfig()
	if tooLarge {
		c.stubs, c.singly = nil, false
		c.carry = func(Options) Response {
			c.Unsupported = true
			return c.reject(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", plain.ErrTooLarge.Error())
		}
	}
	return c
}

func (c *Call) decodeAWS() {
	c.Operation = c.aws.Service + ":" + c.aws.Operation
	switch c.aws.Service {
	case "dynamodb":
		c.decodeDynamoDB()
	case "s3":
		c.decodeS3()
	case "sqs":
		c.decodeSQS()
	case "sns":
		c.decodeSNS()
	case "events":
		c.decodeEvents()
	case "kinesis":
		c.decodeKinesis()
	case "lambda":
		c.decodeLambda()
	default:
		c.decodeOther()
	}
}

func (w *World) newID() string {
	return uuid.Must(uuid.NewRandomFromReader(w.random)).String() // ChaCha8 never fails
}
