package sweep

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"ballast/datasets"
	"ballast/pipeline/internal/config"
	"ballast/pipeline/internal/record"
)

// The keys that set the size of the simulated logs, and are no part of a
// configuration.
const (
	episodesKey = "episodes"
	horizonKey  = "horizon"
)

// axis is a varied key. Without a key it has one value, which sets nothing.
type axis struct {
	key    string
	values []value
	// numeric values ascend; others keep the user's order.
	numeric bool
	named   bool
}

type value struct {
	// text is the value as it was written, and name as it is shown.
	text, name string
	// isYAML marks a list, a mapping or null.
	isYAML bool
	number float64
}

func refuse(remedy, format string, args ...any) error {
	return &datasets.InputError{Problem: fmt.Sprintf(format, args...), Remedy: remedy}
}

// parseAxis reads key=[...], and the names of the values if any are given.
func parseAxis(assignment, names string) (axis, error) {
	key, source, _ := strings.Cut(assignment, "=")
	a := axis{key: strings.TrimSpace(key), values: parseList(source), named: names != ""}
	if a.key == "" || len(a.values) == 0 {
		return a, refuse("write it in quotes, as in --vary 'train.batch=[8, 32, 128]'", "--vary %q is not a key and a YAML list of its values", assignment)
	}
	if a.named {
		given := parseList(names)
		if len(given) != len(a.values) {
			return a, refuse("write it as in --names '[small, large]', and quote a name that holds a comma or a colon",
				"--names %q is not a YAML list of %d names, one for each value of %s", names, len(a.values), a.key)
		}
		for i, name := range given {
			if slices.ContainsFunc(given[:i], func(v value) bool { return v.text == name.text }) {
				return a, refuse("give each value its own", "--names has %q twice", name.text)
			}
			a.values[i].name = name.text
		}
	}
	// A seed is a label, however it is spelt.
	a.numeric = !a.named && a.key != "seed" && !slices.ContainsFunc(a.values, func(v value) bool { return math.IsNaN(v.number) })
	if a.numeric {
		slices.SortStableFunc(a.values, func(v, w value) int { return cmp.Compare(v.number, w.number) })
	}
	return a, nil
}

// parseList returns nil unless source is a YAML list.
func parseList(source string) (values []value) {
	var items []yaml.Node
	if yaml.Unmarshal([]byte(source), &items) != nil {
		return nil
	}
	for _, item := range items {
		v := value{text: item.Value, isYAML: item.Kind != yaml.ScalarNode || item.ShortTag() == "!!null", number: math.NaN()}
		if v.isYAML {
			item.Style = yaml.FlowStyle
			text, err := yaml.Marshal(&item)
			if err != nil {
				return nil
			}
			v.text = strings.TrimSpace(string(text))
		} else if x, err := strconv.ParseFloat(strings.ReplaceAll(v.text, "_", ""), 64); err == nil && !math.IsInf(x, 0) {
			v.number = x
		}
		v.name = v.text
		values = append(values, v)
	}
	return values
}

// apply gives the axis's key the value v in a setting.
func (a axis) apply(v value, to *setting) error {
	switch size := map[string]*int{episodesKey: &to.episodes, horizonKey: &to.horizon}[a.key]; {
	case a.key == "":
		return nil
	case size != nil:
		n, ok := config.ParseWhole(v.text)
		if !ok || n < 1 || n > math.MaxInt32 {
			return datasets.BadSetting(a.key, v.text, "a whole number from 1 to 2147483647")
		}
		*size = int(n)
		return nil
	case v.isYAML:
		return to.config.Set(a.key + "=" + v.text)
	}
	return to.config.SetText(a.key, v.text)
}

var notPortable = regexp.MustCompile(`[^a-z0-9._-]+`)

// fileName returns a name for text that any file system and shell can take, and
// that no other text has, even where case is ignored.
func fileName(text string) string {
	const longest = 48
	name := strings.Trim(notPortable.ReplaceAllString(strings.ToLower(text), "-"), "-.")
	if name == text && len(name) <= longest {
		return name
	}
	return strings.TrimLeft(name[:min(len(name), longest)]+"-"+record.Digest(text)[:8], "-")
}
