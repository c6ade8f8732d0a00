package report

import (
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ballast/analyze"
)

func TestAPlotHasItsWidthItsDataAndAnInertCaption(t *testing.T) {
	const hostile = "=\\input{x} 100% $_&#^~}\n\n--"
	dir, points := t.TempDir(), []Point{{10, analyze.Estimated(-2, -3, 1, "")}, {20, analyze.Estimate.Missing("")}}
	plot := Plot{Caption: "Slope $n$^{−1}: " + Verbatim(hostile), Panels: []Panel{
		{Title: "ε_{T}", Y: Axis{Linear: true}, Curves: []Curve{{Label: Verbatim(hostile), Role: Measured, Points: points}}},
		{Rungs: []Rung{{Group: "g", Label: "truth", Quantity: analyze.Exact.Of(0.5, "")}}},
	}}
	if err := plot.Save(dir, "p", SingleColumn); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"p.tex": `\caption{Slope \ensuremath{n}\textsuperscript{\ensuremath{-}1}: =\textbackslash{}input\{x\} 100\% \$\_\&\#\textasciicircum{}\textasciitilde{}\}  -{}-{}}` + "\n",
		"p.csv": `ε_T,"'` + hostile + `",measured,10,-2,-3,1` + "\nε_T,\"'" + hostile + "\",measured,20,,,\ng,truth,exact,,0.5,,\n",
	} {
		if got, err := os.ReadFile(filepath.Join(dir, file)); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s (%v) lacks %s:\n%s", file, err, want, got)
		}
	}
	picture, _ := os.ReadFile(filepath.Join(dir, "p.png"))
	if size, err := png.DecodeConfig(strings.NewReader(string(picture))); err != nil || size.Width != 975 {
		t.Errorf("3.25 inches at 300 dpi are %d pixels (%v)", size.Width, err)
	}
	if plot.Save(dir, "../p", SingleColumn) == nil {
		t.Error("a name that leaves the folder was accepted")
	}
}
