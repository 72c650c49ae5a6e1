package providers

import (
	"cmp"
	"net/url"
	"slices"
	"sync"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/stack"
)

// builtIn is made at the first plain HTTP call, so that its patterns cost nothing at start-up.
var builtIn = sync.OnceValue(func() []Profile {
	return []Profile{
		adyen(), checkout(), goCardless(), mollie(), payPal(), square(), stripe(),
		discord(), mailgun(), pagerDuty(), postmark(), resend(), sendGrid(), slack(), teams(), telegram(), twilio(),
		firebase(), googleChat(), hubSpot(), anthropic(), openAI(),
	}
})

// believed is the key of a host that nobody has described. X-Request-Id is not among its headers: it only traces.
var believed = Key{Assumed: true, Headers: []string{
	"Idempotency-Key", "X-Idempotency-Key", "Idempotency-Token", "X-Idempotency-Token", "PayPal-Request-Id",
	"Cko-Idempotency-Key", "Repeatability-Request-Id", "X-Amz-Pay-Idempotency-Key",
}}

// Directory finds the profiles of one app's hosts.
type Directory struct {
	services []stack.Service
	found    map[string]*Profile
}

// NewDirectory returns the built-in profiles, as an app's services amend them.
func NewDirectory(services []stack.Service) *Directory {
	return &Directory{services: services, found: map[string]*Profile{}}
}

// Find returns the profile of a URL's host. Every host has one.
func (d *Directory) Find(u *url.URL) *Profile {
	if known := d.found[u.Host]; known != nil {
		return known
	}
	fits := func(pattern string) bool {
		return wildcard.Match(pattern, u.Host) || wildcard.Match(pattern, u.Hostname())
	}
	profile := Profile{Name: u.Host, Keys: []Key{believed}}
	if i := slices.IndexFunc(builtIn(), func(p Profile) bool { return slices.ContainsFunc(p.Hosts, fits) }); i >= 0 {
		profile = builtIn()[i]
	}
	if i := slices.IndexFunc(d.services, func(s stack.Service) bool { return fits(s.Host) }); i >= 0 {
		profile.amend(d.services[i])
	}
	d.found[u.Host] = &profile
	return &profile
}

func (p *Profile) amend(s stack.Service) {
	p.Reads = slices.Concat(p.Reads, calls(s.Reads...))
	p.Notices = slices.Concat(p.Notices, calls(s.Notices...))
	told := s.Idempotency
	switch {
	case told == nil:
		return
	case told.None:
		p.Keys = nil
	case told.Header != "":
		p.Keys = []Key{{Headers: header(told.Header)}}
	case told.Field != "":
		p.Keys = []Key{{Field: told.Field}}
	default:
		p.Keys = slices.Clone(p.Keys)
	}
	for i := range p.Keys {
		key := &p.Keys[i]
		key.For = cmp.Or(told.For, key.For)
		if told.Mismatch != 0 {
			key.Changed = refusal(told.Mismatch, "IdempotencyKeyReused", "This key was first used with other parameters.")
		}
	}
}
