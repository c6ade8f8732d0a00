package figures

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"

	"ballast/analyze"
	"ballast/datasets"
	"ballast/train"
)

// The decision process of most figures, and its words in a caption.
const (
	randomMDP      = "random"
	randomMDPWords = "a random MDP (10 states, 3 actions, discount 0.9, temperature 1)"
	featuresFile   = "features.json"
)

// process is a built-in model, perhaps with its transitions changed.
type process struct {
	Name string
	// Stay is the chance that the state stays as it is, and Fixed that each pair
	// goes to a successor of its own. Otherwise the model draws the next state.
	Stay, Fixed float64
}

// model returns the process. If Stay is set it starts in its stationary
// distribution, so that a row has the same law whatever the length of an episode.
func (p process) model() (*datasets.Model, error) {
	m, err := datasets.LoadModel(p.Name)
	if err != nil {
		return nil, err
	}
	actions := len(m.Actions)
	for pair, outcomes := range m.Outcomes {
		state := pair / actions
		for i := range outcomes {
			o := &outcomes[i]
			o.Probability *= 1 - p.Stay - p.Fixed
			switch o.Next {
			case state:
				o.Probability += p.Stay
			case (state + 1 + 3*(pair%actions)) % len(m.States):
				o.Probability += p.Fixed
			}
		}
	}
	for i := 0; i < 1000 && p.Stay > 0; i++ {
		next := make([]float64, len(m.Start))
		for pair, outcomes := range m.Outcomes {
			for _, o := range outcomes {
				next[o.Next] += m.Start[pair/actions] * m.Behaviour[pair] * o.Probability
			}
		}
		m.Start = next
	}
	return m, nil
}

// writeFeatures writes φ for a linear Q on a random MDP: a constant and four normal draws.
func writeFeatures(path string) error {
	var phi [10][3][5]float64
	random := rand.New(rand.NewPCG(1, 1))
	for state := range phi {
		for action := range phi[state] {
			phi[state][action] = [5]float64{1, random.NormFloat64() / 2, random.NormFloat64() / 2, random.NormFloat64() / 2, random.NormFloat64() / 2}
		}
	}
	content, err := json.Marshal(phi)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}

// setup is how one log is drawn and trained on.
type setup struct {
	Process process
	// Rows come in episodes of Horizon steps.
	Rows, Horizon int
	Neighbours    datasets.NeighbourOptions
	Training      train.Options
}

// newSetup trains a class of Q, with a tabular ζ, on n independent rows.
func newSetup(class, solver string, n int) setup {
	s := setup{Process: process{Name: randomMDP}, Rows: n, Horizon: 1, Neighbours: datasets.DefaultNeighbourOptions(), Training: train.DefaultOptions()}
	s.Neighbours.Count, s.Neighbours.Holdout, s.Neighbours.Sizes = 1, 0, []int{}
	s.Training.Model, s.Training.Solver = class, solver
	return s
}

// study is a log, with what was trained on it.
type study struct {
	analyze.Input
	model *datasets.Model
}

// simulate draws a log, which has all the model's states, in the model's order.
func (s setup) simulate(seed uint64) (*datasets.Model, *datasets.Table, error) {
	model, err := s.Process.model()
	if err != nil {
		return nil, nil, err
	}
	table := datasets.Simulate(model, s.Rows/s.Horizon, s.Horizon, seed)
	states := datasets.MatchLabels(table.States, model.States)
	for row := range table.State {
		table.State[row], table.NextState[row] = int32(states[table.State[row]]), int32(states[table.NextState[row]])
	}
	table.States = model.States
	return model, table, nil
}

// run draws a log, and takes it through the stages up to training.
func (l *lab) run(s setup, seed uint64) (*study, error) {
	model, table, err := s.simulate(seed)
	if err != nil {
		return nil, err
	}
	return l.train(s, model, table, seed)
}

func (l *lab) train(s setup, model *datasets.Model, table *datasets.Table, seed uint64) (*study, error) {
	if s.Neighbours.Seed, s.Training.Seed = seed, seed; s.Training.Model == "linear" {
		s.Training.Features = l.own(featuresFile)
	}
	neighbours, err := datasets.BuildNeighbours(table, s.Neighbours)
	if err != nil {
		return nil, err
	}
	trained, err := train.Fit(l.ctx, table, neighbours, s.Training)
	return &study{analyze.Input{Table: table, Neighbours: neighbours, Training: trained}, model}, err
}

// analyse goes on to the analysis, with a truth if one is named. It fails unless
// each of the needed quantities has a value.
func (l *lab) analyse(s *study, truth string, needed ...string) (*analyze.Results, map[string]float64, error) {
	o := analyze.DefaultOptions()
	o.Truth = truth
	results, err := analyze.Evaluate(l.ctx, s.Input, o)
	if err != nil {
		return nil, nil, err
	}
	values := map[string]float64{}
	for _, name := range needed {
		q := results.Quantities[name]
		if q.Value == nil {
			return nil, nil, fmt.Errorf("a drawn log gives no %s; try another --seed. %s", name, q.Note)
		}
		values[name] = *q.Value
	}
	return results, values, nil
}

func (s *study) final() train.Point { return s.Training.Runs[0].Final }

// risk returns the objective, and F_D on the training rows.
func (s *study) risk() (*train.Objective, *train.Risk, error) {
	objective, err := s.Training.Objective(s.Table, s.Neighbours.Training)
	if err != nil {
		return nil, nil, err
	}
	return objective, objective.On(s.Neighbours.Training, nil), nil
}

// population is the law of a row, as a table with weights.
type population struct {
	objective *train.Objective
	table     *datasets.Table
	rows      []int32
	weights   []float64
	risk      *train.Risk
	// best minimises the true risk, to least.
	best  train.Point
	least float64
}

// population returns that of a setup whose rows all have the law of the first.
// It is found from a pilot log, so it is independent of those that it judges.
func (l *lab) population(s setup) (*population, error) {
	s.Rows, s.Horizon, s.Training.Solver = 10_000, 1, "exact"
	pilot, err := l.run(s, 1)
	if err != nil {
		return nil, err
	}
	m, p := pilot.model, new(population)
	table := &datasets.Table{States: m.States, Actions: m.Actions}
	for pair, outcomes := range m.Outcomes {
		state, action := pair/len(m.Actions), pair%len(m.Actions)
		for _, o := range outcomes {
			p.rows, p.weights = append(p.rows, int32(table.Len())), append(p.weights, m.Start[state]*m.Behaviour[pair]*o.Probability)
			table.Episode, table.Step, table.Terminal = append(table.Episode, 0), append(table.Step, 0), append(table.Terminal, false)
			table.State, table.Action = append(table.State, int32(state)), append(table.Action, int32(action))
			table.NextState, table.Reward = append(table.NextState, int32(o.Next)), append(table.Reward, o.Reward)
		}
	}
	objective, _, err := pilot.risk()
	if err != nil {
		return nil, err
	}
	if p.objective, _, err = objective.Extend(table); err != nil {
		return nil, err
	}
	p.table, p.risk = table, p.objective.On(p.rows, p.weights)
	if p.best, err = p.risk.Minimize(l.ctx, pilot.final()); err != nil {
		return nil, err
	}
	p.least = p.risk.Value(p.best)
	return p, nil
}

// excess is the true risk less the least possible. For a table it is the true MSBE.
func (p *population) excess(at train.Point) float64 {
	risk, _, _ := p.risk.Primal(at)
	return risk - p.least
}

// errorsOf is how a trained Q fares in the population.
type errorsOf struct {
	// Gap is R(w) − R_n(w), less F(θ*) − F_n(θ*), which has mean 0 and most of its noise.
	Gap, Excess float64
}

func (p *population) judge(s *study) (errorsOf, error) {
	_, risk, err := s.risk()
	if err != nil {
		return errorsOf{}, err
	}
	empirical, _, _ := risk.Primal(s.final())
	excess := p.excess(s.final())
	return errorsOf{Gap: excess - (empirical - risk.Value(p.best)), Excess: excess}, nil
}

// populationOnce finds the population when a trial first needs it.
func (l *lab) populationOnce(s setup) func() (*population, error) {
	return sync.OnceValues(func() (*population, error) { return l.population(s) })
}
