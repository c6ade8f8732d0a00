package slurm

import (
	"slices"
	"testing"
)

func TestALineMayStandForSeveralTasks(t *testing.T) {
	const listing = "CLUSTER: north\n7_[1-2,4,9%2]|CANCELLED|JobHeldUser\n7_3|FAILED|NonZeroExitCode\n7_5|CANCELLED by 0\n7_6|PENDING|None\n"
	states := []string{5: "PREEMPTED"}
	for _, match := range taskLine.FindAllStringSubmatch(listing, -1) {
		record(states, match[1], match[2])
	}
	if want := []string{"CANCELLED", "CANCELLED", "FAILED", "CANCELLED", "CANCELLED", ""}; !slices.Equal(states, want) {
		t.Errorf("got %q, want %q", states, want)
	}
}
