package datasets

// Reading says how a log's cells became states, so that a policy can read new
// ones alike. It is not a part of the table's file.
type Reading struct {
	// Columns are those of the state. A discrete state's label joins their cells
	// in this order, as in "3|red".
	Columns []string `json:"columns,omitempty"`
	// Fill gives, by column, the value of an empty cell.
	Fill map[string]string `json:"fill,omitempty"`
}
