package commands

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"ballast/pipeline/internal/slurm"
	"ballast/pipeline/internal/stages"
)

// sbatchFlag is the one flag whose value may itself look like a flag.
const sbatchFlag = "sbatch"

func slurmFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "slurm", Usage: "train in `N` shards, as one Slurm job array"},
		&cli.StringSliceFlag{Name: sbatchFlag, Usage: "pass one `OPTION` to sbatch, such as '--partition=long'", KeepSpace: true},
	}
}

// clusterOf returns what --slurm and --sbatch ask for, or nil.
func clusterOf(ctx *cli.Context) (*stages.Cluster, error) {
	if !ctx.IsSet("slurm") {
		if ctx.IsSet(sbatchFlag) {
			return nil, usageError(ctx.Command, "--sbatch needs --slurm N")
		}
		return nil, nil
	}
	shards, err := strconv.Atoi(ctx.String("slurm"))
	if err != nil || shards < 1 {
		return nil, usageError(ctx.Command, "--slurm cannot be %q: give the number of shards, 1 or more", ctx.String("slurm"))
	}
	options, err := slurm.ParseOptions(ctx.StringSlice(sbatchFlag))
	if err != nil {
		return nil, err
	}
	return &stages.Cluster{Shards: shards, Options: options}, slurm.Installed()
}
