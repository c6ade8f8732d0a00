package ingest

import (
	"slices"
	"strconv"

	"ballast/datasets"
	"ballast/ingest/internal/cells"
	"ballast/ingest/internal/formats"
	"ballast/ingest/internal/roles"
	"ballast/ingest/internal/rows"
)

// stateMasks reads the masks in a file of states.
type stateMasks struct {
	names   []string // the file's columns
	setting []string // the same, with a list named whole
	places  []int    // of those in a batch
	// reader is nil until the first rows have shown the form, unless it is the log's.
	reader   *rows.MaskReader
	doubtful bool // the columns were inferred, and may be something else
}

// findMask takes the columns that the options name, else those that the log had,
// else those with a conventional name.
func (s *stateReader) findMask(reader formats.Reader) (err error) {
	m, logged, names := &s.masks, s.Mask, reader.Names()
	if len(s.MaskColumns) == 0 && logged != nil && slices.ContainsFunc(logged.Columns, func(column string) bool { return roles.Select(column, names) != nil }) {
		if m.names, err = roles.FindMask(names, logged.Columns); err != nil {
			return err
		}
	} else {
		if m.names, err = roles.FindMask(names, s.MaskColumns); err != nil {
			return err
		}
		m.doubtful = len(s.MaskColumns) == 0 && len(m.names) > 0 && roles.IsDoubtfulMask(m.names[0])
	}
	if len(m.names) == 0 {
		s.noteNoMask()
		return nil
	}
	m.setting = roles.MaskSetting(m.names)
	if logged != nil && len(s.MaskActions) == 0 && slices.EqualFunc(m.setting, logged.Columns, func(a, b string) bool { return roles.Fold(a) == roles.Fold(b) }) {
		form := rows.MaskForm{Actions: logged.Flags}
		if len(logged.Flags) == 0 {
			form = rows.MaskForm{Actions: s.Actions, Listed: true}
			// Later lists may be longer than the first.
			for isList := m.setting[0] != m.names[0]; isList && reader.Sparse() && len(m.names) < 2*len(s.Actions); {
				m.names = append(m.names, m.setting[0]+"_"+strconv.Itoa(len(m.names)))
			}
		}
		m.reader = rows.NewMaskReader(form)
	}
	for _, name := range m.names {
		if !slices.Contains(s.names, name) {
			s.names = append(s.names, name)
		}
		m.places = append(m.places, slices.Index(s.names, name))
	}
	return nil
}

func (s *stateReader) noteNoMask() {
	if s.Mask != nil && len(s.MaskColumns) == 0 {
		s.note("The log had a mask (" + roles.List(s.Mask.Columns) + ") and this file has none, so an action given may not be allowed. " +
			"Add it, or name it in columns.mask; [none] says that there is none.")
	}
}

// settleMask learns the form of a mask that is not the log's from the first rows.
func (s *stateReader) settleMask(b *cells.Batch) error {
	m := &s.masks
	if len(m.names) > 0 && roles.Select(m.setting[0], b.Unread) != nil {
		return &datasets.InputError{
			Column: m.setting[0], Problem: "a mask is longer than any at the start of the file", Remedy: "put a row with the longest first, or write the masks as flags",
		}
	}
	if len(m.names) == 0 || m.reader != nil || b.Len() == 0 {
		return nil
	}
	survey := rows.NewMaskSurvey(m.names, s.MaskActions, s.Actions)
	survey.Add(b, m.places, -1)
	form, fault := survey.Form()
	known := slices.Max(append(datasets.MatchLabels(survey.Listed(), s.Actions), -1)) >= 0
	switch {
	case m.doubtful && (form.Listed && !known || !form.Listed && !survey.Plain()):
		m.names = nil
		s.noteNoMask()
		return nil
	case fault != nil:
		return fault
	case form.Listed:
		s.note("The mask (" + roles.List(m.setting) + ") is read as a list of the allowed actions.")
	default:
		s.note("The mask (" + roles.List(m.setting) + ") is read as flags for " + roles.List(form.Actions) + ".")
	}
	m.reader = rows.NewMaskReader(form)
	return nil
}

func (s *stateReader) decodeMask(b *cells.Batch, i int) *StateRow {
	reader := s.masks.reader
	if reader == nil {
		return &s.row
	}
	if column, problem := reader.Read(b, s.masks.places, i); problem != "" {
		return s.reject(s.names[column], problem)
	}
	s.row.Allowed = slices.Grow(s.row.Allowed[:0], 1) // never nil, which would allow all
	for j, flag := range reader.Flags {
		if flag {
			s.row.Allowed = append(s.row.Allowed, reader.Form.Actions[j])
		}
	}
	return &s.row
}
