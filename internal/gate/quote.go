package gate

import (
	"slices"

	"github.com/aftermath/aftermath/internal/excerpt"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// Quote puts into a report the user's own lines at the sites of its findings and questions. Where a finding's fix is
// a setting, that line becomes its last site.
func Quote(r *reports.Report, app stack.App) {
	folder := excerpt.In(app.Dir)
	r.RepositoryDir = folder.InRepository()
	quote := func(sites []ledger.Site, read func(ledger.Site) reports.Excerpt) {
		if len(sites) > 0 && !slices.ContainsFunc(r.Excerpts, func(e reports.Excerpt) bool { return e.Site == sites[0] }) {
			r.Excerpts = append(r.Excerpts, read(sites[0]))
		}
	}
	for i, f := range r.Findings {
		var setting []ledger.Site
		if f.File != "" && f.Line > 0 {
			setting = []ledger.Site{folder.Site(f.File, f.Line)}
		}
		quote(setting, folder.Setting)
		quote(f.Sites, folder.Statement)
		quote(f.FaultSites, folder.Statement)
		r.Findings[i].Sites = appendNew(slices.Clone(f.Sites), setting...)
	}
	for _, q := range r.Questions {
		quote(q.Sites, folder.Statement)
	}
}

// addLines says which of the handlers' lines the runs reached, if the engine counted them.
func (g *gate) addLines(r *reports.Report) {
	reached, err := g.subject.Lines(g.ctx)
	if err != nil {
		r.Notes = append(r.Notes, "The lines that were reached could not be counted: "+err.Error())
	}
	r.Lines = excerpt.In(g.subject.App().Dir).Lines(reached)
}
