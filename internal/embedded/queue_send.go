package embedded

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxMessageBytes     = 1 << 20          // SQS-2
	maxDelay            = 15 * time.Minute // SQS-1
	deduplicationWindow = 5 * time.Minute  // FIFO-3
)

// acceptance is the answer to a send or a publish.
type acceptance struct {
	id, sequenceNumber string
	at                 time.Time
}

// deduplicator remembers what a FIFO queue or topic has accepted.
type deduplicator map[deduplicationKey]acceptance

type deduplicationKey struct{ group, id string }

func (seen deduplicator) recent(key deduplicationKey, now time.Time) (acceptance, bool) {
	first, ok := seen[key]
	return first, ok && now.Sub(first.at) < deduplicationWindow
}

// contentID is the deduplication id of a parcel that brings none (FIFO-4).
func (p parcel) contentID() string {
	sum := sha256.Sum256([]byte(p.body))
	return hex.EncodeToString(sum[:])
}

func sequenceNumber(seq int64) string { return fmt.Sprintf("1%019d", seq) }

// allowedText follows SQS-4.
func allowedText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, disallowed)
}

func disallowed(r rune) bool {
	return r < 0x20 && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

// fifoToken matches a group or deduplication id, or none.
var fifoToken = regexp.MustCompile(`^[!-~]{0,128}$`)

func (q *queue) check(p parcel, limit int) error {
	switch {
	case p.body == "":
		return missingParameter("MessageBody")
	case p.size() > limit:
		return invalidValue("One or more parameters are invalid. Reason: Message must be shorter than %d bytes.", limit)
	case !allowedText(p.body):
		return badRequest("InvalidMessageContents", "Invalid characters found. Valid unicode characters are #x9 | #xA | #xD | #x20 to #xD7FF | #xE000 to #xFFFD | #x10000 to #x10FFFF")
	case len(p.attributes) > maxAttributes:
		return invalidValue("Number of message attributes [%d] exceeds the allowed maximum [%d].", len(p.attributes), maxAttributes)
	case !fifoToken.MatchString(p.group), !fifoToken.MatchString(p.deduplicationID):
		return invalidValue("MessageGroupId and MessageDeduplicationId can only include alphanumeric and punctuation characters. 1 to 128 in length.")
	case !q.FIFO && p.deduplicationID != "":
		return invalidValue("Value %s for parameter MessageDeduplicationId is invalid. Reason: The request include parameter that is not valid for this queue type.", p.deduplicationID)
	}
	return cmp.Or(q.checkFIFO(p), p.attributes.check())
}

// checkFIFO follows FIFO-1.
func (q *queue) checkFIFO(p parcel) error {
	switch {
	case q.FIFO && p.group == "":
		return badRequest("MissingRequiredParameterException", "The request must contain the parameter MessageGroupId.")
	case q.FIFO && p.deduplicationID == "" && !q.ContentDeduplication:
		return invalidValue("The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly")
	}
	return nil
}

// send is a producer's or a handler's send. A nil delay is the queue's own.
func (q *queue) send(p parcel, delay *time.Duration) (acceptance, error) {
	if err := q.check(p, q.MaxMessageBytes); err != nil {
		return acceptance{}, err
	}
	wait := q.Delay
	switch {
	case delay == nil, q.FIFO && *delay == 0:
	case q.FIFO: // FIFO-2
		return acceptance{}, invalidValue("Value %.0f for parameter DelaySeconds is invalid. Reason: The request include parameter that is not valid for this queue type.", delay.Seconds())
	case *delay < 0 || *delay > maxDelay:
		return acceptance{}, invalidValue("Value %.0f for parameter DelaySeconds is invalid. Reason: DelaySeconds must be >= 0 and <= 900.", delay.Seconds())
	default:
		wait = *delay
	}
	q.d.identify(&p)
	p.failed = q.wayBack(p)
	return q.enqueue(p, wait), nil
}

func (q *queue) take(p parcel) error {
	limit := q.MaxMessageBytes
	if p.fromTopic {
		limit = maxMessageBytes // SNS-7
	}
	if !q.FIFO {
		p.deduplicationID = ""
	}
	if err := q.check(p, limit); err != nil {
		return err
	}
	q.enqueue(p, q.Delay)
	return nil
}

func (q *queue) enqueue(p parcel, delay time.Duration) acceptance {
	d := q.d
	d.identify(&p)
	q.meter.sent++
	m := &message{parcel: p, turn: d.newTurn(), sentAt: d.now, retainedFrom: d.now, visibleAt: d.now.Add(delay)}
	accepted := acceptance{id: p.id, at: d.now}
	if q.FIFO {
		if m.deduplicationID == "" {
			m.deduplicationID = p.contentID()
		}
		key := deduplicationKey{id: m.deduplicationID}
		if q.DeduplicatePerGroup { // FIFO-5
			key.group = p.group
		}
		if first, ok := q.seen.recent(key, d.now); ok {
			return first // FIFO-6
		}
		m.sequenceNumber = sequenceNumber(m.seq)
		accepted.sequenceNumber = m.sequenceNumber
		q.seen[key] = accepted
	}
	q.add(m)
	return accepted
}

// resend puts a quarantined or moved message on the queue as a new one (SQS-25).
func (q *queue) resend(p parcel, id string) error {
	if q.d.byARN[q.arn] != q {
		return fmt.Errorf("queue %s: %w", q.id, errMissing)
	}
	p.id, p.failed, p.deduplicationID = id, nil, ""
	if q.FIFO {
		p.group, p.deduplicationID = cmp.Or(p.group, id), id
	}
	q.enqueue(p, q.Delay)
	return nil
}
