package datasets

// deliveryModel is a regression in one-step episodes: the state is the size of
// a parcel, the action is the region that it goes to, and the reward is the
// hours that it takes. The rare region is slow, and more so for large parcels.
// Which terminal state follows is the noise.
func deliveryModel() *Model {
	sizes := []string{"letter", "small", "medium", "large", "pallet"}
	regions := []struct{ share, hours, perSize, spread float64 }{{0.6, 4, 1, 1}, {0.1, 6, 2.5, 2}, {0.3, 5, 1.5, 1.5}}
	delays := []struct{ chance, spreads float64 }{{0.3, -1}, {0.55, 0}, {0.15, 2}}
	m := newModel(append(sizes[:len(sizes):len(sizes)], "early", "on_time", "late"), []string{"city", "islands", "suburbs"},
		append(make([]bool, len(sizes)), true, true, true))
	for size := range sizes {
		for action, region := range regions {
			pair := size*len(regions) + action
			m.Behaviour[pair] = region.share
			for i, delay := range delays {
				hours := region.hours + region.perSize*float64(size) + region.spread*delay.spreads
				m.Outcomes[pair] = append(m.Outcomes[pair], Outcome{Next: len(sizes) + i, Probability: delay.chance, Reward: hours})
			}
		}
	}
	return m
}
