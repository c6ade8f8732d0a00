package record

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Recipe is everything that decides a stage's output. It leaves out what does
// not: the number of cores, and where the files are.
type Recipe struct {
	// Algorithm is the version of the stage's code.
	Algorithm int `json:"algorithm"`
	// Settings holds the value of each of the stage's keys.
	Settings map[string]string `json:"settings"`
	// Inputs holds the checksum of each thing read, by a name fit for messages.
	Inputs map[string]string `json:"inputs"`
}

// changedWhileRead stands for the checksum of an input that did, and matches none.
const changedWhileRead = "changed while it was read"

// ID returns a hash of the recipe.
func (r Recipe) ID() string {
	// fmt prints a map in the order of its keys.
	return Digest(fmt.Sprintf("%d %q %q", r.Algorithm, r.Settings, r.Inputs))
}

// Digest returns a short hash of text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:12])
}

// ChangesSince says in words how r differs from an earlier recipe.
func (r Recipe) ChangesSince(old Recipe) []string {
	var changes []string
	if r.Algorithm != old.Algorithm {
		changes = append(changes, "it was made by another version of the algorithm")
	}
	for _, name := range differing(old.Settings, r.Settings) {
		show := func(settings map[string]string) string {
			if value := settings[name]; value != "" && value != "null" {
				return value
			}
			return "unset"
		}
		changes = append(changes, fmt.Sprintf("%s was %s and is now %s", name, show(old.Settings), show(r.Settings)))
	}
	for _, name := range differing(old.Inputs, r.Inputs) {
		switch {
		case old.Inputs[name] == changedWhileRead:
			changes = append(changes, name+" changed while it was being read")
		case old.Inputs[name] == "":
			changes = append(changes, name+" is new")
		case r.Inputs[name] == "":
			changes = append(changes, name+" is no longer an input")
		default:
			changes = append(changes, name+" changed")
		}
	}
	return changes
}

func differing(a, b map[string]string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return a[name] == b[name] })
}

// Reasons say why a stage is stale. With none, it is up to date.
type Reasons []string

// String gives the first few, since a folder of new logs can make hundreds.
func (r Reasons) String() string {
	const shown = 3
	if len(r) <= shown+1 {
		return strings.Join(r, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(r[:shown], "; "), len(r)-shown)
}
