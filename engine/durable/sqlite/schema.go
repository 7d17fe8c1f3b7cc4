package sqlite

import (
	"context"
	"fmt"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// upgrades[n] takes the tables from format n to n+1. A released entry never
// changes. Package store explains the columns. The value comes last, so that
// reading the others does not pass through its overflow pages.
var upgrades = [store.Format]string{`
CREATE TABLE punctual_format (format INTEGER NOT NULL);
INSERT INTO punctual_format VALUES (0);
CREATE TABLE punctual_timers (
	queue      TEXT NOT NULL,
	key        TEXT NOT NULL,
	due        INTEGER NOT NULL,
	wake       INTEGER,
	lease      INTEGER,
	holder     INTEGER,
	began      INTEGER,
	origin     INTEGER,
	attempt    INTEGER NOT NULL DEFAULT 0,
	excused    INTEGER NOT NULL DEFAULT 0,
	schedule   TEXT NOT NULL DEFAULT '',
	last_error TEXT NOT NULL DEFAULT '',
	value      TEXT NOT NULL,
	PRIMARY KEY (queue, key)
);
CREATE INDEX punctual_timers_wake ON punctual_timers (queue, wake, key) WHERE wake IS NOT NULL;
CREATE TABLE punctual_cancelled (holder INTEGER PRIMARY KEY, lease INTEGER NOT NULL);`,
}

// migrate creates or upgrades the tables. It takes the write lock only if that
// is needed, and then looks again, since another process may have been first.
func (b *backend) migrate(ctx context.Context) error {
	if found, err := b.readFormat(ctx); err != nil || found == store.Format {
		return err
	}
	return b.write(ctx, nil, func(s *session) error {
		found, err := s.format()
		if err != nil {
			return err
		}
		for _, upgrade := range upgrades[found:] {
			if err := s.script(upgrade); err != nil {
				return err
			}
		}
		_, err = s.exec(`UPDATE punctual_format SET format = ?`, store.Format)
		return err
	})
}

func (b *backend) readFormat(ctx context.Context) (found int, err error) {
	err = b.read(ctx, nil, func(s *session) (err error) {
		found, err = s.format()
		return err
	})
	return found, err
}

// format returns the format of the tables, 0 if there are none, or an error if
// this release cannot open them.
func (s *session) format() (found int, err error) {
	exists, err := s.get(`SELECT 0 FROM sqlite_master WHERE type = 'table' AND name = 'punctual_format'`, nil, &found)
	if err != nil || !exists {
		return 0, err
	}
	if _, err := s.get(`SELECT format FROM punctual_format`, nil, &found); err != nil {
		return 0, fmt.Errorf("read the format: %w", err)
	}
	return found, store.CheckFormat(found)
}
