package stages

import (
	"context"
	"errors"
	"fmt"

	"ballast/pipeline/internal/config"
	"ballast/pipeline/internal/record"
	"ballast/train"
)

// TrainShard trains one share into the folder's work, for a later train to
// gather. It changes nothing else, and so needs no [Hold].
func (r *Run) TrainShard(ctx context.Context, shard train.Shard) error {
	name := fmt.Sprintf("%d-of-%d", shard.Index, shard.Count)
	recipe, err := r.trainingRecipe(ctx)
	if err != nil {
		return err
	}
	store := r.store(Train)
	published := func() bool {
		output, _, _ := store.Published(ctx, recipe)
		return output != nil
	}
	switch {
	case published():
		return r.Console.Print("Training is up to date, so shard " + name + " has nothing to do.")
	case r.Config.Problem != config.SoftBRM:
		return r.Console.Print(r.Config.Problem + " is solved in one piece, so shard " + name + " has nothing to do.")
	}
	lock := store.ShareLock(name)
	if err = take(ctx, lock, r.Console); err != nil {
		return err
	}
	defer lock.Release()
	table, neighbours, options, err := r.trainingInputs()
	if err != nil {
		return err
	}
	// A command that held the folder before our lock was there may have replaced
	// the files since they were checked.
	if now, err := r.trainingRecipe(ctx); err != nil || now.ID() != recipe.ID() {
		return errors.Join(err, errors.New("the folder changed as shard "+name+" was starting; start it again"))
	}
	if options.Scratch, err = store.Scratch(recipe); err == nil {
		err = train.RunShard(ctx, table, neighbours, options, shard)
	}
	if err != nil && !published() { // publishing takes the work folder away
		return fmt.Errorf("shard %s: %w", name, err)
	}
	gather := "`ballast train --out " + quote(r.Dir) + "`"
	if r.Saved == nil || len(r.Config.Changes(r.Saved)) > 0 {
		gather += ", with the same settings as this command,"
	}
	return r.Console.Print("Shard " + name + " is done. " + gather + " gathers the shards.")
}

// trainingRecipe checks the stages before training, and returns its recipe.
func (r *Run) trainingRecipe(ctx context.Context) (record.Recipe, error) {
	r.hashed = make(map[string]string)
	for stage := range Train {
		if err := r.require(ctx, stage); err != nil {
			return record.Recipe{}, err
		}
	}
	return r.recipe(ctx, Train)
}
