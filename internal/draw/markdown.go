package draw

import (
	"regexp"
	"strings"
)

var (
	// active matches a word that Markdown or a forge would act on: markup, links, mentions, emoji.
	active    = regexp.MustCompile("[\\\\`*_~\\[\\]<>&|@#$!{}]|://|(?i:www\\.)|:\\S+:|^[-+=]+$|^\\d+[.)]$")
	backticks = regexp.MustCompile("`+")
)

// Prose keeps text as text in Markdown, by setting active words as code.
// Backslashes would not do: forges link and mention through them.
func Prose(text string) string {
	words := strings.Fields(Plain(Clip(text, 2000)))
	for i, word := range words {
		// A list marker is one only at the start of a line.
		if marker := strings.Trim(word, "-+=0123456789.)") == ""; active.MatchString(word) && (i == 0 || !marker) {
			fence := fenceFor(word, 1)
			if len(fence) > 1 {
				word = " " + word + " "
			}
			words[i] = fence + word + fence
		}
	}
	return strings.Join(words, " ")
}

// Fenced makes a Markdown code block that the lines cannot break out of.
func Fenced(language, lines string) string {
	fence := fenceFor(lines, 3)
	return fence + language + "\n" + lines + fence
}

func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
