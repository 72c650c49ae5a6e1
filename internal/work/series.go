package work

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
)

var (
	digitsOnly = regexp.MustCompile(`^\d+$`)
	lastDigits = regexp.MustCompile(`^(.*?)(\d{1,15})(\D*)$`)
	// A UUID, ULID or digest must keep its length and alphabet.
	fixedWidth = regexp.MustCompile(`[0-9A-Za-z]{12}$`)
)

// next returns the text that comes steps after this one, in the same form.
func next(text string, steps int) string {
	if steps == 0 {
		return text
	}
	if len(text) >= 20 && fixedWidth.MatchString(text) {
		tail, _ := strconv.Atoi(text[len(text)-7:])
		return fmt.Sprintf("%s%07d", text[:len(text)-7], (tail+steps)%10_000_000)
	}
	head, domain, isAddress := strings.Cut(text, "@")
	if isAddress {
		return next(head, steps) + "@" + domain
	}
	parts := lastDigits.FindStringSubmatch(text)
	if parts == nil {
		return fmt.Sprintf("%s-%d", text, steps+1)
	}
	n, _ := strconv.Atoi(parts[2])
	return fmt.Sprintf("%s%0*d%s", parts[1], len(parts[2]), n+steps, parts[3])
}

func nextVersion(version string, steps int) string {
	if t, err := time.Parse(time.DateOnly, version); err == nil {
		return t.AddDate(0, 0, steps).Format(time.DateOnly)
	}
	// Only the date and time move, so that any fraction and zone stay as they were written.
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, version[:min(len(version), len(layout))]); err == nil {
			return t.Add(time.Duration(steps)*time.Second).Format(layout) + version[len(layout):]
		}
	}
	if n, _, err := apd.NewFromString(version); err == nil && !strings.HasPrefix(version, "0") {
		if _, err := apd.BaseContext.Add(n, n, apd.New(int64(steps), 0)); err == nil {
			return n.Text('f')
		}
	}
	return next(version, steps)
}

// nextAmount stays close to the sample, so as not to cross a handler's limits. The first steps are 0,
// 1, 3, 7 and 15 units, so that no loss among them cancels a duplicate.
func nextAmount(amount string, index int) (string, error) {
	n, _, err := apd.NewFromString(amount)
	if err != nil || n.Form != apd.Finite {
		return "", fmt.Errorf("the sample's amount %q is not a number", amount)
	}
	steps := int64(index % 97)
	if index < 5 {
		steps = 1<<index - 1
	}
	if n.IsZero() {
		steps++
	}
	step := apd.New(steps, min(n.Exponent, 0))
	step.Negative = n.Negative
	if _, err := apd.BaseContext.Add(n, n, step); err != nil {
		return "", fmt.Errorf("the sample's amount %q: %w", amount, err)
	}
	return n.Text('f'), nil
}

// findable lengthens an id that is so short that other text would hold it by chance.
func findable(id string) string {
	switch {
	case digitsOnly.MatchString(id) && len(id) < 5:
		return "70101"
	case len(id) < 3:
		return id + "-101"
	}
	return id
}

// distance is the inverse of next. It is false when text does not come after first.
func distance(first, text string) (int, bool) {
	number := func(text string) int {
		text, _, _ = strings.Cut(text, "@")
		if len(text) >= 20 && fixedWidth.MatchString(text) {
			text = text[len(text)-7:]
		}
		parts := lastDigits.FindStringSubmatch(text)
		if parts == nil {
			return 1
		}
		n, _ := strconv.Atoi(parts[2])
		return n
	}
	// The second is for a fixed-width id whose tail is no number, which next counts from 0.
	for _, steps := range []int{number(text) - number(first), number(text)} {
		if steps >= 0 && next(first, steps) == text {
			return steps, true
		}
	}
	return 0, false
}

// ordinal numbers a copy by its id, so that an id always gets the same body. An id that somebody made up
// gets a number far from those of the series.
func ordinal(first, id string) int {
	if steps, ok := distance(first, id); ok {
		return steps
	}
	hash := fnv.New32a()
	hash.Write([]byte(id))
	return MaxItems + int(hash.Sum32()>>2)
}

// strideOf is how far apart the copies of these values must be, so that a copy of ev-1 is never ev-2.
func strideOf(values []string) int {
	stride := 1
	for _, a := range values {
		for _, b := range values {
			gap, _ := distance(a, b)
			for stride <= gap {
				stride *= 10
			}
		}
	}
	return stride
}
