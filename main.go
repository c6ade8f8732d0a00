// Ballast learns a policy from logged decisions and says how far the result
// can be trusted. Run "ballast --help" for its commands.
package main

import (
	"os"

	"ballast/pipeline"
)

func main() { os.Exit(pipeline.Main(os.Args[1:], os.Stdout, os.Stderr)) }
