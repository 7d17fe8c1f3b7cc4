package spelling

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var (
	// Digits, in groups of three if they are grouped by anything but an
	// underscore, then a fraction, then an exponent or a multiplier.
	numberSyntax = regexp.MustCompile(`^\+?(\d+(?:_\d+)*|[1-9]\d{0,2}(?:[, ']\d{3})+)?(\.\d+)?(?:(e[+-]?\d+)| ?([kmg]))?$`)
	// Much of the world writes a hundred thousand as 100.000.
	dottedThousands = regexp.MustCompile(`^[1-9]\d{0,2}(\.\d{3})+$`)

	ungroup   = strings.NewReplacer("_", "", ",", "", " ", "", "'", "")
	exponents = map[string]string{"k": "e3", "m": "e6", "g": "e9"}

	errNegative = errors.New("it must not be negative")
)

// clean folds what pasted text varies in: case, outer space, no-break spaces
// and full-width digits.
func clean(text string) string {
	return strings.ToLower(strings.TrimSpace(norm.NFKC.String(text)))
}

// number reads cleaned text. The error for what is no number shows examples.
func number(s, examples string) (float64, error) {
	if strings.HasPrefix(s, "-") {
		return 0, fmt.Errorf("%w; write %s", errNegative, examples)
	}
	if dottedThousands.MatchString(s) {
		return 0, fmt.Errorf("the dot could mark thousands or a fraction; write %s, or a fraction with other than three digits", strings.ReplaceAll(s, ".", ""))
	}
	m := numberSyntax.FindStringSubmatch(s)
	if m == nil || m[1]+m[2] == "" {
		return 0, fmt.Errorf("it is not a number; write %s", examples)
	}
	v, err := strconv.ParseFloat(ungroup.Replace(m[1])+m[2]+m[3]+exponents[m[4]], 64)
	if err != nil {
		return 0, fmt.Errorf("it is too large; write %s", examples)
	}
	return v, nil
}

// ParseCount reads a whole number of at least zero: 100000, 100k, 1e5,
// 100_000 and 100,000 are the same.
func ParseCount(text string) (int, error) {
	const examples = "a whole number such as 4 or 100k"
	v, err := number(clean(text), examples)
	switch {
	case err != nil:
		return 0, err
	case v != math.Trunc(v):
		return 0, fmt.Errorf("it has a fraction; write %s", examples)
	case v > math.MaxInt32:
		return 0, fmt.Errorf("it is too large; write %s", examples)
	}
	return int(v), nil
}

// ParseRate reads events per second: a number as for ParseCount, which may
// have a fraction and may end in a period such as /s or /min.
func ParseRate(text string) (float64, error) {
	const examples = "a rate such as 5000, 100k or 100k/s"
	count, period, hasPeriod := strings.Cut(clean(text), "/")
	v, err := number(strings.TrimSpace(count), examples)
	if err != nil || !hasPeriod {
		return v, err
	}
	period = strings.TrimSpace(period)
	if strings.IndexAny(period, "0123456789") != 0 {
		period = "1" + period
	}
	d, err := ParseDuration(period)
	if err != nil || d == 0 {
		return 0, fmt.Errorf("what follows the slash is not a length of time; write %s", examples)
	}
	return v * 1e9 / float64(d), nil
}

// ParsePercent reads 0 to 100, with or without a percent sign. Without the
// sign, 0.9 could be a share of the whole and is refused.
func ParsePercent(text string) (float64, error) {
	const examples = "a percentage from 0 to 100, such as 90%"
	s, signed := strings.CutSuffix(clean(text), "%")
	s = strings.TrimSpace(s)
	v, err := strconv.ParseFloat(s, 64)
	switch {
	case err != nil || math.IsNaN(v):
		return 0, fmt.Errorf("it is not a number; write %s", examples)
	case v < 0 || v > 100:
		return 0, fmt.Errorf("it is out of range; write %s", examples)
	case !signed && v > 0 && v <= 1 && s != "1":
		return 0, fmt.Errorf("it could be a share or a percentage; write %.6g%% or %g%%", v*100, v)
	}
	return v, nil
}

// SplitList returns the items of a list separated by commas or spaces, in
// lower case.
func SplitList(text string) []string {
	return strings.Fields(strings.ReplaceAll(clean(text), ",", " "))
}
