package engine

import (
	"fmt"
	"time"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/stack"
)

// seeds are what every run of an app starts with, made once.
type seeds struct {
	*work.Seedbank
	tables *dynamo.Store
	// err is what is wrong with a row.
	err error
}

func newSeeds(app stack.App) *seeds {
	s := &seeds{Seedbank: work.NewSeedbank(app), tables: dynamo.New(app.Stack.Tables, func() time.Time { return time.Time{} })}
	s.err = seedRows(s.tables, s.Initial.Rows)
	return s
}

// plant gives a new world the initial seeds.
func (s *seeds) plant(world *tap.World) error {
	if s.err != nil {
		return s.err
	}
	world.Tables().SeedFrom(s.tables)
	return seed(world, work.Seeds{Objects: s.Initial.Objects})
}

func seed(world *tap.World, more work.Seeds) error {
	for _, object := range more.Objects {
		if err := world.SeedObject(object); err != nil {
			return fmt.Errorf("seed object %s in %s: %w", object.Key, object.Bucket, err)
		}
	}
	return seedRows(world.Tables(), more.Rows)
}

func seedRows(tables *dynamo.Store, rows []work.Row) error {
	for _, row := range rows {
		if err := tables.Seed(row.Table, row.JSON); err != nil {
			return fmt.Errorf("seed row for %s: %w", row.Table, err)
		}
	}
	return nil
}
