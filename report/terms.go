package report

func (run) termsSection() section {
	return section{heading: "Terms", notes: []labelled{
		{"Transition", "One step of the log: a state, the action taken, the reward and the next state."},
		{"Learned values, $Q$", "For each state and action, the discounted reward that the model expects from there on, with a " +
			"bonus for keeping its choices varied. A value with that bonus is called soft."},
		{"Policy", "The probability of each action in each state. It favours actions of higher value."},
		{"Value of a policy", "Its expected return: the discounted sum of rewards from an episode’s start, with no bonus."},
		{"Propensity", "The probability that the logged policy gave an action."},
		{"Held out", "Kept out of training, so that it can test the result as new data would."},
		{"Masked", "Left out of the policy, for too few visits or because the log forbids it. That is no sign of a bad action."},
		{"Bellman residual", "How far a learned value is from the reward plus the discounted value of the next state, on average. " +
			"The error is the mean of its square."},
		{"TD error", "The same mean square, taken over single transitions. It errs high, because it counts their noise too."},
		{"Helper function, ζ", "What training fits beside $Q$ to take that noise out."},
		{"Generalization gap", "The true error less the training error."},
		{"Excess risk", "The true error less the lowest that this kind of model allows."},
		{"Certificate", "A limit that holds for this log with a stated probability, if its assumptions do."},
		{"Neighbour", "The training data with one row or episode replaced, to see how far that moves the result."},
		{"The paper", paperTitle + "."},
	}}
}
