package rows

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
	"ballast/ingest/internal/roles"
)

// MaskSurvey gathers what shows whether a mask holds flags or lists actions, and
// which flag is which action's.
type MaskSurvey struct {
	columns []string
	stated  []string // ingest.mask_actions
	named   []string // what tells the columns apart, unless they are one list

	itemReader
	actions *Labels
	flags   []bool
	width   int // flags in a row; 0 until a mask in one cell has shown it
	listed  map[string]bool

	// These count rows. [0, 1] reads both ways, so it is in flagRows and in
	// neither surelyFlags nor surelyListed.
	rows, flagRows, surelyFlags, surelyListed, listsOwnAction int64
	// forbidden counts the rows whose own action is forbidden, if actions count from 0 and from 1.
	forbidden [2]int64
	// cleared marks, for each action, the flags ever 0 in a row that takes it.
	cleared [][]bool
}

// NewMaskSurvey returns nil if there are no columns. Stated is ingest.mask_actions,
// and known are actions beside those that the rows take.
func NewMaskSurvey(columns, stated, known []string) *MaskSurvey {
	if len(columns) == 0 {
		return nil
	}
	m := &MaskSurvey{columns: columns, stated: stated, actions: newLabels(), listed: make(map[string]bool)}
	for _, action := range known {
		m.actions.nameIndex(action)
	}
	if len(columns) > 1 {
		m.width, m.flags = len(columns), make([]bool, len(columns))
		if labels, positional := roles.MaskLabels(columns); !positional {
			m.named = labels
		}
	}
	return m
}

// Add takes in a batch, given the places of the mask and of the action, or -1.
func (m *MaskSurvey) Add(b *cells.Batch, mask []int, action int) {
	for i := range b.Len() {
		m.rows++
		taken, own := int32(-1), cells.Empty
		if action != absent && len(m.actions.Names) <= maxActions {
			taken, own = m.actions.index(b, action, i), b.Columns[action][i]
		}
		if len(mask) > 1 && readFlags(b, mask, i, m.flags) < 0 && (len(mask) > 2 || m.flags[0] == m.flags[1]) {
			m.surelyFlags++
			m.addFlags(taken, own)
			continue
		}
		items, _ := m.read(b, mask, i)
		if len(items) == 0 {
			continue
		}
		if m.addLabels(items); taken >= 0 && slices.ContainsFunc(items, func(it item) bool { return it.label == itemOf(b, own).label }) {
			m.listsOwnAction++
		}
		if len(items) == 1 || slices.ContainsFunc(items, func(it item) bool { return !it.isFlag }) {
			m.surelyListed++
			continue
		}
		if len(items) > 2 || items[0].flag == items[1].flag {
			m.surelyFlags++
		}
		if m.width == 0 {
			m.width, m.flags = len(items), make([]bool, len(items))
		}
		if len(items) == m.width {
			for j, item := range items {
				m.flags[j] = item.flag
			}
			m.addFlags(taken, own)
		}
	}
}

// addNext notes the labels that only a next mask lists.
func (m *MaskSurvey) addNext(b *cells.Batch, nextMask []int) {
	for i := 0; i < b.Len() && m.surelyListed > 0 && m.named == nil; i++ {
		items, _ := m.read(b, nextMask, i)
		m.addLabels(items)
	}
}

func (m *MaskSurvey) addLabels(items []item) {
	for _, item := range items {
		if len(m.listed) <= maxActions {
			m.listed[item.label] = true
		}
	}
}

func (m *MaskSurvey) addFlags(taken int32, own cells.Cell) {
	m.flagRows++
	for first := 0; first < 2 && own.IsNumber(); first++ {
		if at := own.Float() - float64(first); at >= 0 && at < float64(m.width) && !m.flags[int(at)] {
			m.forbidden[first]++
		}
	}
	if taken < 0 || int(taken) >= m.width {
		return
	}
	for int(taken) >= len(m.cleared) {
		m.cleared = append(m.cleared, make([]bool, m.width))
	}
	for j, flag := range m.flags {
		m.cleared[taken][j] = m.cleared[taken][j] || !flag
	}
}

func (m *MaskSurvey) isListed() bool {
	if m.named != nil || len(m.stated) > 0 {
		return false
	}
	if m.surelyListed+m.surelyFlags == 0 { // every row is [0, 1] or [1, 0]
		return m.forbidden[0] > 0 && m.listsOwnAction == m.flagRows
	}
	return m.surelyListed > m.surelyFlags
}

// Plain reports whether nine rows in ten read as a mask, and columns that have
// names of their own are named after some action.
func (m *MaskSurvey) Plain() bool {
	if m.isListed() {
		return 10*m.listsOwnAction >= 9*m.rows
	}
	return 10*m.flagRows >= 9*m.rows &&
		(m.named == nil || len(m.stated) > 0 || slices.Max(append(datasets.MatchLabels(m.actions.Names, m.spelled(m.named)), -1)) >= 0)
}

// Listed returns the values met, as labels.
func (m *MaskSurvey) Listed() []string { return slices.Sorted(maps.Keys(m.listed)) }

// spelled returns labels in the actions' letter case.
func (m *MaskSurvey) spelled(labels []string) []string {
	labels = slices.Clone(labels)
	for j, match := range datasets.MatchLabels(labels, m.actions.Names) {
		if match >= 0 {
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(m.actions.Names), func(action string) bool { return roles.Fold(action) != roles.Fold(labels[j]) })
		if len(alike) == 1 && !slices.Contains(labels, alike[0]) {
			labels[j] = alike[0]
		}
	}
	return labels
}

// Form returns how to read the mask, or why the rows so far do not show it.
func (m *MaskSurvey) Form() (MaskForm, *datasets.InputError) {
	if m == nil {
		return MaskForm{}, nil
	}
	actions := slices.SortedFunc(slices.Values(m.actions.Names), datasets.CompareLabels)
	if m.isListed() {
		listed := m.Listed()
		for j, match := range datasets.MatchLabels(listed, actions) {
			if match < 0 {
				actions = append(actions, listed[j])
			}
		}
		return MaskForm{Actions: actions, Listed: true}, nil
	}
	labels, problem := m.flagLabels(actions)
	if problem != "" {
		return MaskForm{}, &datasets.InputError{
			Column: m.columns[0], Problem: problem,
			Remedy: "list the action of each flag, in order, in ingest.mask_actions; if this is no mask of actions, set columns.mask to [none]",
		}
	}
	return MaskForm{Actions: labels}, nil
}

func (m *MaskSurvey) flagLabels(actions []string) (labels []string, problem string) {
	uncovered := func(labels []string) int { return slices.Index(datasets.MatchLabels(actions, labels), -1) }
	if m.width == 0 {
		return nil, "the mask holds no list of flags"
	}
	if labels = m.spelled(m.stated); len(labels) == 0 {
		labels = m.spelled(m.named)
	}
	if len(labels) > 0 {
		if len(labels) != m.width {
			return nil, fmt.Sprintf("the mask has %d flags, and ingest.mask_actions lists %d actions", m.width, len(labels))
		}
		for j, match := range datasets.MatchLabels(labels, labels) {
			if match != j {
				return nil, fmt.Sprintf("the mask has two flags for the action %q", labels[j])
			}
		}
		i := uncovered(labels)
		if i < 0 {
			return labels, ""
		}
		if deduced := m.deduce(); deduced != nil && len(m.stated) == 0 {
			return deduced, ""
		}
		return nil, fmt.Sprintf("the mask has no flag for the action %q, only for %s", actions[i], roles.List(labels))
	}
	for j := range m.width + 1 {
		labels = append(labels, strconv.Itoa(j))
	}
	fromZero, fromOne := labels[:m.width], labels[1:]
	isWord := func(label string) bool { _, err := strconv.ParseFloat(label, 64); return err != nil }
	switch zero, one := uncovered(fromZero) < 0, uncovered(fromOne) < 0; {
	case zero && (!one || m.forbidden[0] < m.forbidden[1]):
		return fromZero, ""
	case zero:
		return nil, fmt.Sprintf("the mask has %d flags and the actions are %s, so they could count from 0 or from 1", m.width, roles.List(actions))
	case one:
		return fromOne, ""
	case len(actions) == m.width && !slices.ContainsFunc(actions, isWord):
		return actions, ""
	}
	if labels = m.deduce(); labels != nil {
		return labels, ""
	}
	return nil, fmt.Sprintf("nothing shows which of the mask's %d flags is for which of the actions %s", m.width, roles.List(actions))
}

// deduce returns the one order of the actions in which no row forbids its own, or
// nil. If there is only one, some action always has a single flag left to it.
func (m *MaskSurvey) deduce() []string {
	if len(m.actions.Names) != m.width || len(m.cleared) != m.width {
		return nil
	}
	labels, settled, count := make([]string, m.width), make([]bool, m.width), 0
	for before := -1; count > before; {
		before = count
		for action, cleared := range m.cleared {
			choices, choice := 0, 0
			for j := 0; j < m.width && !settled[action]; j++ {
				if !cleared[j] && labels[j] == "" {
					choices, choice = choices+1, j
				}
			}
			if choices == 1 {
				labels[choice], settled[action], count = m.actions.Names[action], true, count+1
			}
		}
	}
	if count < m.width {
		return nil
	}
	return labels
}
