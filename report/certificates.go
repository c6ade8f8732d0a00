package report

import (
	"ballast/report/internal/page"
	"ballast/report/internal/typeset"
)

const (
	errorCertificate  = "msbe_certificate"
	policyCertificate = "policy_loss_certificate"
)

func (r run) certified() bool { return r.has(errorCertificate) || r.has(policyCertificate) }

func (r run) certificatesFinding() page.Finding {
	f := page.Finding{Question: "What is certified?", Answer: "Nothing", Text: r.reasons(errorCertificate)}
	if !r.certified() {
		return f
	}
	f.Answer, f.Qualifier = "≤ "+r.ceiling(errorCertificate), "the error"
	if !r.has(errorCertificate) {
		f.Answer, f.Qualifier = "≤ "+r.ceiling(policyCertificate), "the policy’s loss"
	}
	f.Qualifier += ", with a stated probability"
	onError, onPolicy := "The error has no certificate.", "*{The policy’s loss has no certificate.}"
	if r.has(errorCertificate) {
		onError = "The error is at most " + r.ceiling(errorCertificate) + "."
	}
	if r.has(policyCertificate) {
		onPolicy = "The policy falls at most " + r.ceiling(policyCertificate) + " short of the best one in value, entropy bonus included."
	}
	f.Text = sentences(onError, onPolicy, when(r.Coverage.MaskedPairs > 0, "Masked pairs are not covered."), r.certificateBreach(),
		"This holds only with the probability and the assumptions given under “Certificates”.")
	return f
}

// certificateBreach owns up when the known model contradicts the certificate.
func (r run) certificateBreach() string {
	ceiling, certified := r.value(errorCertificate)
	actual, known := r.value("true_msbe")
	return when(certified && known && actual > ceiling, "*{The known model’s true error is above the certificate.}")
}

func (r run) certificatesSection() section {
	s := section{heading: "Certificates"}
	if !r.certified() {
		s.paragraphs = []string{sentences("*{Nothing is certified for this run.}", r.reasons(errorCertificate, policyCertificate))}
		return s
	}
	s.paragraphs = []string{sentences("A certificate is a ceiling that holds at this amount of data, with the probability and under "+
		"the assumptions stated beside it. It allows for the worst case, so a high one shows that little can be promised, not that "+
		"the policy is bad.", r.certificateBreach())}
	for _, c := range []entry{{errorCertificate, "The error"}, {policyCertificate, "The policy’s loss"}} {
		text := "*{No certificate.} " + r.whyMissing(c.name)
		if r.has(c.name) {
			text = sentences("*{At most "+r.ceiling(c.name)+".}", r.note(c.name))
		}
		s.notes = append(s.notes, labelled{c.meaning, text})
	}
	if len(r.WeakestPairs) > 0 {
		s.tables = []page.Table{r.weakestPairsTable()}
	}
	return s
}

func (r run) weakestPairsTable() page.Table {
	group := page.RowGroup{Title: "*{The pairs that widen the certificates most}, the worst first"}
	state, action := cellLabels(r.Coverage.States), cellLabels(r.Coverage.Actions)
	for _, p := range r.WeakestPairs {
		group.Rows = append(group.Rows, page.Row{Cells: []string{state(p.State), action(p.Action),
			typeset.Count(p.Count), typeset.Number(p.Low) + " to " + typeset.Number(p.High)}})
	}
	return page.Table{Whole: true, Groups: []page.RowGroup{group}, Columns: []page.Column{
		{Title: "State", Share: 0.25},
		{Title: "Action", Share: 0.24},
		{Title: "Visits in the log", Share: 0.17, Align: typeset.Right},
		{Title: "Certified Bellman residual", Share: 0.34, Align: typeset.Right},
	}}
}
