package ingest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"ballast/ingest"
)

// The first episode was cut off, so its last row has no next state.
func Example() {
	const rows = `episode,state,action,reward,terminal
1,new,keep,0,false
1,worn,keep,-1,false
2,worn,replace,-10,true
`
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	options := ingest.DefaultOptions()
	options.Logs = []string{filepath.Join(dir, "log.csv")}
	if err := os.WriteFile(options.Logs[0], []byte(rows), 0o600); err != nil {
		log.Print(err)
		return
	}
	summary, err := ingest.Run(context.Background(), options, dir)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(summary.Transitions, "transitions;", summary.Dropped["no_successor"], "row dropped; actions", summary.Actions)
	// Output: 2 transitions; 1 row dropped; actions [keep replace]
}
