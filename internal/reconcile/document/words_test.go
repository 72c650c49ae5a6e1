package document

import "testing"

func TestWordsReadsFiguresAsFilesWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"paid":                     `"paid"`,
		"12.50":                    `12.5`,
		"D,1,250;o-101|12:30":      `["D",1,250,"o-101","12:30"]`,
		"8 000000 0001250":         `[8,0,1250]`,
		"Please pay $1,250.00.":    `["Please","pay","$",1250]`,
		"total=-$1,250 fee:-0.50€": `["total=-$",1250,"fee:€",-0.5]`,
		"$12,1250":                 `["$",12,1250]`,
		"v1.2.3 2026-01-05":        `["v1.2.3","2026-01-05"]`,
	} {
		if got := Canonical(Words(text)); got != want {
			t.Errorf("Words(%q) = %s, want %s", text, got, want)
		}
	}
}
