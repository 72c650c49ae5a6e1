package host

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/aftermath/aftermath/ledger"
)

// coverPath is the file to which Python and Node append what they reach, or the folder of Go's counters. It is ""
// unless the host covers.
func (p *Program) coverPath() string {
	if !p.host.options.Cover {
		return ""
	}
	return filepath.Join(p.scratch, "cover")
}

// fileLines is a line of that file.
type fileLines struct {
	File string `json:"file"`
	// Code lists the lines that can be reached. Without it, that is all but the comments and brackets.
	Code    []int `json:"code"`
	Reached []int `json:"reached"`
}

// Lines says, of each line of the user's own code that the program has loaded, whether a process has reached it.
// It is empty unless the host covers.
func (p *Program) Lines(ctx context.Context, root string) (map[ledger.Site]bool, error) {
	if !exists(p.coverPath()) {
		return nil, nil
	}
	if _, isGo := p.runtime.(goRuntime); isGo {
		return p.goLines(ctx, root)
	}
	content, err := os.ReadFile(p.coverPath())
	if err != nil {
		return nil, err
	}
	code, reached := map[string][]int{}, map[string]map[int]bool{}
	for text := range bytes.Lines(content) {
		var record fileLines
		if json.Unmarshal(text, &record) != nil {
			continue // its process was killed as it wrote
		}
		if reached[record.File] == nil {
			code[record.File], reached[record.File] = record.Code, map[int]bool{}
		}
		for _, line := range record.Reached {
			reached[record.File][line] = true
		}
	}
	lines, finder := map[ledger.Site]bool{}, p.Sites(root)
	for file := range reached {
		for line, site := range finder.CodeIn(file, code[file]) {
			lines[site] = lines[site] || reached[file][line]
		}
	}
	return lines, nil
}

// profileBlock is FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT.
var profileBlock = regexp.MustCompile(`(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$`)

func (p *Program) goLines(ctx context.Context, root string) (map[ledger.Site]bool, error) {
	profile := filepath.Join(p.scratch, "cover.profile")
	if _, err := p.host.runTool(ctx, p.dir, nil, "go", "tool", "covdata", "textfmt", "-i="+p.coverPath(), "-o="+profile); err != nil {
		return nil, fmt.Errorf("cannot read Go's counters: %w", err)
	}
	text, err := os.ReadFile(profile)
	if err != nil {
		return nil, err
	}
	lines, finder := map[ledger.Site]bool{}, p.Sites(root)
	for _, block := range profileBlock.FindAllStringSubmatch(string(text), -1) {
		first, _ := strconv.Atoi(block[2])
		last, _ := strconv.Atoi(block[3])
		var span []int
		for line := first; line <= last; line++ {
			span = append(span, line)
		}
		for _, site := range finder.CodeIn(block[1], span) {
			lines[site] = lines[site] || block[4] != "0"
		}
	}
	return lines, nil
}
