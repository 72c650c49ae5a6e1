package reports

var (
	ShowsColour  = showsColour
	TerminalText = terminalText
)
