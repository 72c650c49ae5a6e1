package tap

import (
	"regexp"
	"strings"
)

var (
	sqlNoise   = regexp.MustCompile(`(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\bfor (no key )?update\b`)
	sqlQuery   = regexp.MustCompile(`^[\s(]*(select|with|show|describe|values)\b`)
	sqlWrite   = regexp.MustCompile(`\b(insert|update|delete|merge|into)\s+[\w"]|;\s*\w`)
	sqlHasFrom = regexp.MustCompile(`\bfrom\b`)
	// A routine is run for its effects where a SELECT has no table, or in place of one.
	sqlCall      = regexp.MustCompile(`([\w.]+)\(`)
	sqlTableCall = regexp.MustCompile(`\bfrom\s+([\w.]+)\s*\(`)
	sqlPureName  = regexp.MustCompile(`(^|\.)((get|find|list|is|has|count|current|date|to|json|jsonb|pg|st|array|string)_\w+|` +
		`now|version|count|sum|min|max|avg|cast|coalesce|exists|concat|lower|upper|round|length|unnest|generate_series|` +
		`gen_random_uuid|uuid|nextval|last_insert_id|in|values|select|lateral|table)$`)
)

// onlyReads reports whether a statement is a query that changes nothing. SELECT charge(:id) is not one.
func onlyReads(statement string) bool {
	text := sqlNoise.ReplaceAllString(strings.ToLower(statement), ` "" `)
	if !sqlQuery.MatchString(strings.TrimLeft(text, " \t\r\n\"")) || sqlWrite.MatchString(text) {
		return false
	}
	calls := sqlCall
	if sqlHasFrom.MatchString(text) {
		calls = sqlTableCall
	}
	for _, call := range calls.FindAllStringSubmatch(text, -1) {
		if !sqlPureName.MatchString(call[1]) {
			return false
		}
	}
	return true
}
