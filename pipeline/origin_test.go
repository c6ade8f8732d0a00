package pipeline

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"codeberg.org/go-fonts/dejavu/dejavumathtexgyre"
	"codeberg.org/go-fonts/dejavu/dejavuserif"
)

func (d *desk) wantInReport(want bool, phrases ...string) {
	d.Helper()
	text := pdfText(d.read("out/report/report.pdf"))
	for _, phrase := range phrases {
		if strings.Contains(text, strings.ReplaceAll(phrase, " ", "")) != want {
			d.Errorf("the report has %q: %v, want %v", phrase, !want, want)
		}
	}
}

func (d *desk) sha256(name string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(d.read(name))))
}

func TestReportSaysHowToRepeatTheRun(t *testing.T) {
	d := newDesk(t)
	d.write("phi.json", "["+strings.Repeat("[[1,0],[0,1],[1,1]],", 9)+"[[1,0],[0,1],[1,2]]]")
	d.run(0, "run log.csv --out out --set train.features=phi.json --truth random"+quick)
	log := "log.csv" + d.sha256("log.csv")
	d.wantInReport(true, log, "train.features"+d.sha256("phi.json"), "truth built-in random", "Vector kernel",
		"train.model auto linear", "train.steps 300 300", "columns.reward reward", "train.hidden [32, 32] –", "analyze.discount auto 0.9",
		"analyze.reward_range [] that of truth")
	d.wantInReport(false, d.dir, "saddle.weight")
	d.run(0, "run --config out/config.yaml --out again")
	d.wantSame("the report's own command", d.results("again"), d.results("out"))

	d.run(0, "run --out out --set gates.stability.max=1e9").says("report: up to date")
	// This changes no result, only what the report lists.
	d.run(0, "analyze --out out --set ingest.on_bad_row=fail --set analyze.datasets=50")
	d.run(0, "status --out out").prints("report stale: the recipe of analyze changed")

	d.must(os.Remove(d.path("log.csv")))
	d.run(0, "report --out out")
	d.wantInReport(true, log, "analyze.datasets 50 –")
	d.must(os.RemoveAll(d.path("out/report")))
	d.run(0, "report --out out")
	d.wantInReport(true, "the log was gone")
}

func TestReportFontIsAnInput(t *testing.T) {
	d := newDesk(t)
	const run, note = "run log.csv --out out --set problem=game --title \U0001D49C", "set report.font"
	d.run(2, run+" --set report.font=log.csv").says("cannot be read as a font")
	d.run(0, run)
	d.wantInReport(true, "‹1D49C›", note, "saddle.weight 1 1")
	d.wantInReport(false, "train.steps", "Vector kernel")
	d.write("font.ttf", string(dejavumathtexgyre.TTF))
	d.run(0, run+" --set report.font=font.ttf").says("analyze: up to date")
	d.wantInReport(false, "‹1D49C›", note)
	d.wantInReport(true, "report.font"+d.sha256("font.ttf"))
	d.write("font.ttf", string(dejavuserif.TTF))
	d.run(0, "status --out out").prints("report stale: report.font changed")
}
