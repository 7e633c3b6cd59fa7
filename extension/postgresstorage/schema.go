package postgresstorage

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// schemaVersion is the last version that schema.sql makes.
const schemaVersion = 1

//go:embed schema.sql
var schemaSQL string

// prepareSchema brings the tables up to this build's version, and refuses those of a later one.
func prepareSchema(ctx context.Context, db *pgxpool.Pool) error {
	if _, err := db.Exec(ctx, schemaSQL); err != nil {
		return fmt.Errorf("create the tables: %w", explain(err))
	}
	var version int
	if err := db.QueryRow(ctx, `SELECT max(version) FROM jobwatch_schema`).Scan(&version); err != nil {
		return fmt.Errorf("read the schema's version: %w", explain(err))
	}
	if version > schemaVersion {
		return permanentError{fmt.Errorf("the database has schema %d and this build reads %d; run the jobwatch version that wrote it, or a later one",
			version, schemaVersion)}
	}
	return nil
}
