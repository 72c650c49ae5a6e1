package tap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// A namedResource is what a call is about, where no store keeps it.
type namedResource struct {
	service, kind string
	names         []string
	// key is that of the entry that created it.
	key string
}

// lifetimes holds what one item has created and ended. Only that item finds it so: items are copies of a sample,
// and share names that would differ in real work.
type lifetimes struct{ made, ended []namedResource }

// conflict gives the error for a call that an earlier one stands in the way of.
func (c *Call) conflict(op operation) (Response, bool) {
	e, first := &c.Entries[0], c.earlier(0)
	refuse := func(outcome ledger.Outcome, with errorCode, message string) (Response, bool) {
		c.conclude(outcome)
		return c.errorResponse(with.status, with.code, message), true
	}
	switch {
	case first != nil && first.content != e.Content && op.mismatch.code != "" && len(c.Entries) == 1:
		return refuse(ledger.Deduplicated, op.mismatch, "That token was first used with other parameters.")
	case first != nil:
	case op.taken.code != "" && c.exists(op):
		return refuse(ledger.Declined, op.taken, "Something with that name already exists.")
	case op.missing.code != "" && (op.ends || op.class != ledger.State) && c.chooseStub() == nil && c.hasEnded(op):
		return refuse(ledger.Declined, op.missing, "It no longer exists.")
	}
	return Response{}, false
}

func (c *Call) exists(op operation) bool {
	e, input := &c.Entries[0], c.aws.Input()
	if op.derived {
		return slices.ContainsFunc(owners(*e), func(item string) bool {
			return slices.ContainsFunc(c.world.lifetimes[item].made, func(t namedResource) bool { return t.key == e.Key })
		})
	}
	value := c.world.values[resourceKey{e.Resource, e.Key}]
	return value != "" && value != tombstone && input["Overwrite"] != true && input["MessageAction"] != "RESEND"
}

// subject says what the call is about.
func (c *Call) subject(op operation) namedResource {
	_, noun := splitName(c.aws.Operation)
	subject := namedResource{service: c.aws.Service, kind: cmp.Or(op.kind, strings.ToLower(noun)), key: c.Entries[0].Key}
	for path, value := range leaves("", c.aws.Input()) {
		if text, ok := value.(string); ok && (namingField.MatchString(path) || slices.Contains(op.key, path)) {
			subject.names = append(subject.names, text)
		}
	}
	return subject
}

// isNamedBy reports whether a call gives all the names that a thing is known by, or the ends of its ARNs.
func (t namedResource) isNamedBy(call namedResource) bool {
	return t.service == call.service && !slices.ContainsFunc(t.names, func(name string) bool {
		return !slices.ContainsFunc(call.names, func(given string) bool {
			return given == name || strings.HasPrefix(name, "arn:") && given == lastName(name)
		})
	})
}

func (c *Call) hasEnded(op operation) bool {
	subject := c.subject(op)
	verb, _ := splitName(c.aws.Operation)
	return verb != "Create" && slices.ContainsFunc(owners(c.Entries[0]), func(item string) bool {
		return slices.ContainsFunc(c.world.lifetimes[item].ended, func(t namedResource) bool {
			return t.kind == subject.kind && t.isNamedBy(subject)
		})
	})
}

// noteLifetimes remembers what the call ended, and forgets what it may have brought back.
func (c *Call) noteLifetimes(op operation) {
	w, e := c.world, c.Entries[0]
	if e.Outcome != ledger.Landed || e.Class != ledger.State && e.Class != ledger.Action {
		return
	}
	subject := c.subject(op)
	for _, item := range owners(e) {
		l := w.lifetimes[item]
		switch {
		case op.ends:
			l.ended = append(l.ended, subject)
		case !op.deletes:
			l.ended = slices.DeleteFunc(l.ended, func(t namedResource) bool { return t.isNamedBy(subject) })
		}
		switch {
		case op.deletes:
			l.made = slices.DeleteFunc(l.made, subject.isNamedBy)
		case op.derived && op.taken.code != "":
			l.made = append(l.made, subject)
		}
		if len(l.made)+len(l.ended) == 0 {
			delete(w.lifetimes, item)
		} else {
			w.lifetimes[item] = l
		}
	}
}
