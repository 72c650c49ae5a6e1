package reports

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// maxCallers is how many callers of a site are shown. report.json has the rest.
const maxCallers = 2

// Excerpt is the user's source at a site, from its line to the end of the statement.
type Excerpt struct {
	ledger.Site
	Lines []string `json:"lines"`
}

// A shownSite is a site as it is shown, under a label that says what happened there.
type shownSite struct {
	Label string
	// Where is FILE:LINE, from the folder in which the command ran.
	Where   string
	Lines   []sourceLine
	Callers []string
	site    ledger.Site
}

type sourceLine struct {
	Number int
	Text   string
}

func (r *Report) where(site ledger.Site) string {
	return fmt.Sprintf("%s:%d", r.fromCommand(site.File), site.Line)
}

// fromCommand returns a site's file as a path from the folder in which the command ran.
func (r *Report) fromCommand(file string) string {
	if path.IsAbs(file) {
		return file
	}
	return path.Join(filepath.ToSlash(r.Dir), file)
}

// fromRepository returns a site's file as a path from the top of its repository, which is how forges name files.
func (r *Report) fromRepository(file string) string {
	if r.RepositoryDir == "" || path.IsAbs(file) {
		return r.fromCommand(file)
	}
	return path.Join(r.RepositoryDir, file)
}

// placeOf quotes the first site, and names the others as its callers.
func (r *Report) placeOf(label string, sites []ledger.Site) []shownSite {
	if len(sites) == 0 {
		return nil
	}
	p := shownSite{Label: label, Where: r.where(sites[0]), site: sites[0]}
	if i := slices.IndexFunc(r.Excerpts, func(e Excerpt) bool { return e.Site == p.site }); i >= 0 {
		for n, text := range r.Excerpts[i].Lines {
			p.Lines = append(p.Lines, sourceLine{p.site.Line + n, text})
		}
	}
	for _, caller := range sites[1:min(len(sites), 1+maxCallers)] {
		p.Callers = append(p.Callers, r.where(caller))
	}
	return []shownSite{p}
}

// codeAndSetting splits a finding's sites. If its fix is a setting, the template's line is the last of them.
func codeAndSetting(f ledger.Finding) (code, setting []ledger.Site) {
	last := len(f.Sites) - 1
	if last >= 0 && f.Sites[last].Line == f.Line && path.Base(f.Sites[last].File) == filepath.Base(f.File) {
		return f.Sites[:last], f.Sites[last:]
	}
	return f.Sites, nil
}

// sitesOf gives each line once: the calls that matter, then the one that was faulted, then the settings.
func (r *Report) sitesOf(findings []told) []shownSite {
	var calls, settings []shownSite
	for _, f := range findings {
		code, setting := codeAndSetting(f.Finding)
		calls, settings = append(calls, r.placeOf("Code", code)...), append(settings, r.placeOf("Setting", setting)...)
	}
	var sites []shownSite
	for _, p := range slices.Concat(calls, r.placeOf("Faulted", findings[0].FaultSites), settings) {
		if !slices.ContainsFunc(sites, func(shown shownSite) bool { return shown.site == p.site }) {
			sites = append(sites, p)
		}
	}
	return sites
}

func (r *Report) mergeExcerpts(p *Report) {
	for _, e := range p.Excerpts {
		if !slices.ContainsFunc(r.Excerpts, func(known Excerpt) bool { return known.Site == e.Site }) {
			r.Excerpts = append(r.Excerpts, e)
		}
	}
}
