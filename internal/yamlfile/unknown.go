package yamlfile

import "strings"

// Unknown gives the error for a key that is none of those known, with the one that was probably meant.
func (e Entry) Unknown(known []string) error {
	key := strings.ToLower(e.Key)
	best := ""
	least := min(len(key)/3, 3) + 1 // A name at this distance or more is too far off to suggest.
	for _, name := range known {
		if d := distance(key, strings.ToLower(name)); d < least {
			best, least = name, d
		}
	}
	switch {
	case best != "":
		return e.Errorf("unknown key; did you mean %s?", best)
	case len(known) > 0 && len(known) <= 20:
		return e.Errorf("unknown key; the keys here are %s", strings.Join(known, ", "))
	}
	return e.Errorf("unknown key")
}

// distance counts the bytes that must be added, dropped or changed to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			above := row[j+1]
			row[j+1] = min(diagonal, row[j]+1, above+1)
			diagonal = above
		}
	}
	return row[len(b)]
}
