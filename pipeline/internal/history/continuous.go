package history

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strconv"

	"ballast/datasets"
	"ballast/train/policy"
)

const sampleSize = 2000

// policyOnSample evaluates the policy kept in dir on a fixed sample of the table's states.
func policyOnSample(dir string, t *datasets.Table) (learned, error) {
	p, err := policy.Load(filepath.Join(dir, policy.File))
	if err != nil {
		return learned{}, errors.New("a policy is not kept in a form that this release reads")
	}
	// The policy's own actions, so that one that the log no longer has still counts.
	states := *t
	states.Actions = p.Actions
	on, err := p.On(&states)
	if fault, ok := errors.AsType[*datasets.InputError](err); ok {
		return learned{}, errors.New(fault.Problem)
	}
	l := learned{totalVariation, map[string]map[string]float64{}}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range min(sampleSize, t.Len()) {
		row := i
		if t.Len() > sampleSize {
			row = random.IntN(t.Len())
		}
		if d := on.At(int32(row), nil); d.Action != "" {
			byAction := make(map[string]float64)
			for a, action := range p.Actions {
				byAction[action] = d.Probability[a]
			}
			l.numbers[strconv.Itoa(i)] = byAction
		}
	}
	return l, nil
}
