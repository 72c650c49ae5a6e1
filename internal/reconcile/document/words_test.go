package document

import "testing"

func TestWordsKeepsASumOfMoneyTogether(t *testing.T) {
	for text, want := range map[string]string{
		"paid":                  `"paid"`,
		"12.50":                 `12.5`,
		"D,1,250|o-101 0001250": `["D",1,250,"o-101","0001250"]`,
		"Pay $1,250.00.":        `["Pay","$1,250.00."]`,
		"$12,1250":              `["$12",1250]`,
		"Summe;1.250,01;2":      `["Summe",1250.01,2]`,
	} {
		if got := Canonical(Words(text)); got != want {
			t.Errorf("Words(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestFigureReadsTheOneNumberInAWord(t *testing.T) {
	for word, want := range map[string]string{
		"total_due=12": "12", `"$1,250.00"`: "1250", "+0001250": "1250", "010": "10", "fee:-0.50€.": "-0.5", "1250.01EUR": "1250.01",
		"paid": "", "a-1": "", "12:30": "", "v1.2.3": "", "2026-01-05": "",
	} {
		got := ""
		if n, isFigure := Figure(word); isFigure {
			got = Decimal(n)
		}
		if got != want {
			t.Errorf("Figure(%q) = %q, want %q", word, got, want)
		}
	}
}
