package draw

import (
	_ "embed"
	"html/template"
	"strings"
)

var (
	//go:embed style.css
	stylesheet string
	//go:embed figures.html
	figuresText string

	figures = template.Must(template.New("").Funcs(Funcs()).Parse(figuresText))
)

// Style is the stylesheet of the figures and of the page around them, in light and dark.
func Style() template.CSS { return template.CSS(stylesheet) }

// Funcs are this package's functions for a page's template, under their names in lower case.
func Funcs() template.FuncMap {
	return template.FuncMap{
		"style": Style, "plain": Plain, "span": Span, "count": Count,
		"clip": func(limit int, text string) string { return Plain(Clip(text, limit)) },
	}
}

func render(name string, data any) template.HTML {
	var html strings.Builder
	if err := figures.ExecuteTemplate(&html, name, data); err != nil {
		panic(err) // The templates and the types of their data are fixed, and a Builder takes any write.
	}
	return template.HTML(html.String())
}
