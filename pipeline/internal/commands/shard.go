package commands

import (
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"ballast/pipeline/internal/stages"
	"ballast/train"
)

const mostShards = 1_000_000

func shardFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "shard", Usage: "train only share `I/N`, with I from 1, for a plain train to gather"},
		// The batch script of run --slurm names the training that it was written for.
		&cli.StringFlag{Name: "recipe", Hidden: true},
	}
}

func (c commands) train(ctx *cli.Context) error {
	if !ctx.IsSet("shard") {
		return c.stages(stages.Train, stages.Train)(ctx)
	}
	indexText, countText, _ := strings.Cut(ctx.String("shard"), "/")
	index, _ := strconv.Atoi(indexText)
	count, _ := strconv.Atoi(countText)
	switch {
	case index < 1 || index > count || count > mostShards:
		return usageError(ctx.Command, "--shard cannot be %q: write I/N, with I from 1 to N, as in 3/8", ctx.String("shard"))
	case ctx.Bool("force"):
		return usageError(ctx.Command, "--force does not go with --shard, which never replaces a result")
	}
	run, err := c.openRun(ctx, false)
	if err != nil {
		return err
	}
	return run.TrainShard(ctx.Context, train.Shard{Index: index, Count: count}, ctx.String("recipe"))
}
