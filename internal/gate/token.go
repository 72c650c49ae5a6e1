package gate

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"time"
)

// A token is tokenPrefix, and then in URL-safe base64 a CRC-32 and the deflated JSON of a Token.
// Users store tokens, so the prefix must change if the dictionary or a field's meaning does.
const (
	tokenPrefix     = "am1_"
	tokenDictionary = `"turns":[0,1,"choices":{"maxBatch":"shortBatches":true,"shuffle":true,"coldStarts":true,"expireRows":true,"replay":"` +
		`zero-concurrency","deny-destination","crash-after","crash-before","lose-reply","overlap","resend","refuse","poison","fail-item","mid-batch","search",` +
		`"delay":899000000000,"for":600000000000,"operation":"dynamodb:TransactWriteItems","operation":"dynamodb:UpdateItem","operation":"dynamodb:PutItem","resource":"Table","occurrence":1,` +
		`{"scenario":"sweep","day":"2027-01-01T00:00:00Z","schedule":{"items":[0,1,2,3],"faults":[{"kind":"duplicate-delivery","items":["-2"],"function":"Function","times":1}],"settings":{"seed":1}}}`
	maxTokenBytes = 64 << 10
	maxTokenItems = 256
)

// Token is one run, ready to be made again.
type Token struct {
	Scenario string `json:"scenario"`
	// Day is the simulated date of the run, which a handler may put in its keys.
	Day      time.Time `json:"day"`
	Schedule schedule  `json:"schedule"`
	// RealTime is set when the run waited for real, as it then must again.
	RealTime bool `json:"realTime,omitempty"`
}

func (st *stage) token(s schedule) string {
	return Token{st.name, st.engine.Day(), s, st.engine.RealTime()}.String()
}

// String returns text that a shell takes as one word.
func (t Token) String() string {
	// Plain data always encodes, and a buffer takes every write.
	text, _ := json.Marshal(t)
	packed := bytes.NewBuffer(checksum(text))
	w, _ := flate.NewWriterDict(packed, flate.BestCompression, []byte(tokenDictionary))
	_, _ = w.Write(text)
	_ = w.Close()
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(packed.Bytes())
}

func checksum(text []byte) []byte {
	sum := crc32.NewIEEE()
	sum.Write(text)
	return sum.Sum(nil)
}

// ParseToken reads a finding's repro token.
func ParseToken(text string) (Token, error) {
	var t Token
	encoded, ok := strings.CutPrefix(strings.TrimSpace(text), tokenPrefix)
	if !ok {
		return t, fmt.Errorf("not a repro token that this release can read: it must start with %s", tokenPrefix)
	}
	damaged := errors.New("the repro token is damaged: copy all of it, without line breaks")
	packed, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(packed) < crc32.Size {
		return t, damaged
	}
	plain, err := io.ReadAll(io.LimitReader(flate.NewReaderDict(bytes.NewReader(packed[crc32.Size:]), []byte(tokenDictionary)), maxTokenBytes))
	if err != nil || !bytes.Equal(checksum(plain), packed[:crc32.Size]) || json.Unmarshal(plain, &t) != nil {
		return Token{}, damaged
	}
	if !slices.Contains(Scenarios(), t.Scenario) || !t.Schedule.hasPossibleItems() {
		return Token{}, damaged
	}
	for _, f := range t.Schedule.Faults {
		if err := f.Validate(); err != nil {
			return Token{}, fmt.Errorf("the repro token cannot be run here: %w", err)
		}
	}
	return t, nil
}

func (s schedule) hasPossibleItems() bool {
	if len(tidy(s.Items)) == 0 || len(s.Items) > maxTokenItems {
		return false
	}
	if s.Step > 0 {
		return slices.Min(s.Items) >= wait
	}
	return s.Step == 0 && slices.Min(s.Items) >= malformed && slices.Max(s.Items) < itemCount
}
