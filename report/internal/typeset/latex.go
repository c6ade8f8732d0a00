package typeset

import "strings"

// latexSymbols are the characters that LaTeX would act on, or has no text glyph
// for. Any other is left as UTF-8.
var latexSymbols = func() map[rune]string {
	symbols := map[rune]string{
		'\\': `\textbackslash{}`, '^': `\textasciicircum{}`, '~': `\textasciitilde{}`,
		'<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`, '"': `\texttt{"}`, '`': `\textasciigrave{}`,
		// With braces these can neither join into a dash nor open an optional argument.
		'-': `-{}`, '[': `{[}`, ']': `{]}`,
		'\u202f': `\,`, '\u00a0': `~`, '−': `\ensuremath{-}`, '′': `\ensuremath{{}'}`, '‖': `\ensuremath{\|}`,
	}
	for _, special := range "#$%&_{}" {
		symbols[special] = `\` + string(special)
	}
	const maths = "×times ±pm ≤leq ≥geq ≈approx ·cdot ∞infty √surd ∇nabla →to ℓell αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta " +
		"θtheta κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau φphi ψpsi ωomega ΔDelta ΦPhi ΨPsi ΣSigma"
	for _, entry := range strings.Fields(maths) {
		runes := []rune(entry)
		symbols[runes[0]] = `\ensuremath{\` + string(runes[1:]) + `}`
	}
	return symbols
}()

// LaTeX turns markup into LaTeX text that needs no package. Whatever it holds,
// its braces balance, and it runs no command but those written here.
func LaTeX(markup string) string {
	var out strings.Builder
	depth := 0
	parse(markup, func(sign rune) {
		depth++
		out.WriteString(map[rune]string{'^': `\textsuperscript{`, '_': `\textsubscript{`, '*': `\textbf{`, '<': `{`}[sign])
	}, func() {
		depth--
		out.WriteByte('}')
	}, func(r rune, italic bool) {
		switch symbol := latexSymbols[r]; {
		case symbol != "":
			out.WriteString(symbol)
		case r < ' ' || r == 0x7F: // a blank line would end the caption
			out.WriteByte(' ')
		case italic && (r|0x20) >= 'a' && (r|0x20) <= 'z':
			out.WriteString(`\ensuremath{` + string(r) + `}`)
		default:
			out.WriteRune(r)
		}
	})
	return out.String() + strings.Repeat("}", depth)
}

// Plain turns markup into text, with ^ and _ before what was raised or lowered.
func Plain(markup string) string {
	var out strings.Builder
	parse(markup, func(sign rune) {
		if sign == '^' || sign == '_' {
			out.WriteRune(sign)
		}
	}, func() {}, func(r rune, _ bool) { out.WriteRune(r) })
	return out.String()
}
