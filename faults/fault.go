// Package faults holds the failures that a run can be given. A fault is a plain value: aim it with
// Of, On and In, bound it with Times, For and After, and inject it.
//
//	faults.FailItem("B").Times(1)
//	faults.LoseReply().Of("B").On("dynamodb:PutItem", "LastPayments")
//	faults.Outage("Entries").For(10 * time.Minute)
package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Fault is one failure, with where and when it strikes. It can be stored as JSON.
type Fault struct {
	Kind string `json:"kind"`
	Aim
	// Limit is how many times it fires; 0 is without limit.
	Limit int `json:"times,omitempty"`
	// Wait is how long after injection it starts.
	Wait time.Duration `json:"after,omitempty"`
	// Period is how long it lasts; 0 is until the run is healed.
	Period time.Duration `json:"for,omitempty"`
	// Delay and Size are settings whose meaning each kind gives.
	Delay time.Duration `json:"delay,omitempty"`
	Size  int           `json:"size,omitempty"`

	// counted tells a Limit that Times set from a constructor's default.
	counted bool
}

// Aim is a fault's address. An empty part matches anything.
type Aim struct {
	Items    []string `json:"items,omitempty"`
	Function string   `json:"function,omitempty"`
	// Attempt counts an item's deliveries to one function, from 1.
	Attempt int `json:"attempt,omitempty"`
	// Operation is an IAM action or an HTTP method.
	Operation string `json:"operation,omitempty"`
	// Resource is a logical id or a URL. * matches any text in it, and in Operation.
	Resource string `json:"resource,omitempty"`
	// Occurrence tells apart an item's calls with one operation and resource, from 1. It follows the
	// clean run, so it names the same call however concurrent calls happen to arrive.
	Occurrence int `json:"occurrence,omitempty"`
}

// Of aims the fault at the items with these work ids.
func (f Fault) Of(items ...string) Fault { f.Items = slices.Clone(items); return f }

// In aims the fault at one function.
func (f Fault) In(function string) Fault { f.Function = function; return f }

// On aims the fault at calls with this operation and resource. Either may be empty.
func (f Fault) On(operation, resource string) Fault {
	f.Operation, f.Resource = operation, resource
	return f
}

// Nth aims the fault at an item's nth call with the operation and resource given to On.
func (f Fault) Nth(occurrence int) Fault { f.Occurrence = occurrence; return f }

// OnAttempt aims the fault at an item's nth delivery.
func (f Fault) OnAttempt(attempt int) Fault { f.Attempt = attempt; return f }

// Times limits how often the fault fires. 0 lifts the limit.
func (f Fault) Times(n int) Fault { f.Limit, f.counted = n, true; return f }

func (f Fault) once() Fault { f.Limit = 1; return f }

// For ends the fault after that much simulated time. One that fires once by default then fires throughout.
// With Times, before or after, it ends at whichever bound comes first.
func (f Fault) For(period time.Duration) Fault {
	f.Period = period
	if !f.counted {
		f.Limit = 0
	}
	return f
}

// After starts the fault that much simulated time after it is injected.
func (f Fault) After(wait time.Duration) Fault { f.Wait = wait; return f }

// Validate says why a fault cannot be injected.
func (f Fault) Validate() error {
	if _, ok := behaviours[f.Kind]; !ok {
		return fmt.Errorf("unknown fault %q: choose from %s", f.Kind, strings.Join(Kinds(), ", "))
	}
	if min(f.Limit, f.Size, f.Attempt, f.Occurrence) < 0 || min(f.Wait, f.Period, f.Delay) < 0 {
		return errors.New(f.Kind + ": counts and durations cannot be negative")
	}
	if method := f.ignored(); method != "" {
		return fmt.Errorf("%s: %s has no effect on this kind of fault", f.Kind, method)
	}
	if check := f.Behaviour().Check; check != nil {
		if err := check(f); err != nil {
			return fmt.Errorf("%s: %w", f.Kind, err)
		}
	}
	return nil
}

// ignored names a method that was used on the fault, and that its kind would take no notice of.
func (f Fault) ignored() string {
	b := f.Behaviour()
	switch {
	case b.OnCall != nil:
	case f.Operation != "", f.Resource != "" && b.While != Unreachable:
		return "On"
	case f.Occurrence > 0:
		return "Nth"
	case b.OnDelivery != nil:
	case len(f.Items) > 0:
		return "Of"
	case f.Attempt > 0:
		return "OnAttempt"
	case f.Limit > 0:
		return "Times"
	}
	return ""
}

// String describes the fault, as in "lose-reply of B on dynamodb:PutItem Ledger, once".
func (f Fault) String() string {
	var text strings.Builder
	add := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(&text, format, args...)
		}
	}
	text.WriteString(f.Kind)
	add(f.Size > 0, " %d", f.Size)
	add(len(f.Items) > 0, " of %s", strings.Join(f.Items, ", "))
	add(f.Operation+f.Resource != "", " on %s", strings.TrimSpace(f.Operation+" "+f.Resource))
	add(f.Occurrence > 1, " (call %d)", f.Occurrence)
	add(f.Function != "", " in %s", f.Function)
	add(f.Attempt > 0, ", attempt %d", f.Attempt)
	add(f.Delay > 0, ", with a delay of %s", f.Delay)
	add(f.Wait > 0, ", after %s", f.Wait)
	add(f.Period > 0, ", for %s", f.Period)
	add(f.Limit == 1, ", once")
	add(f.Limit > 1, ", %d times", f.Limit)
	return text.String()
}
