package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Parsing and planning a small statement costs the server more than running it,
// so a store from Open prepares its statements. It cannot do so behind a pooler,
// where the next transaction may get another server process. Each connection
// therefore finds out for itself whether it is direct.

// directKey marks a direct connection in its CustomData.
const directKey = "punctual.direct"

// markIfDirect is a pool's AfterConnect. A server tells each new connection its
// process ID, whereas a pooler makes one up.
func markIfDirect(ctx context.Context, conn *pgx.Conn) error {
	var pid int64
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeExec).Scan(&pid); err != nil {
		return err
	}
	conn.PgConn().CustomData()[directKey] = pid == int64(conn.PgConn().PID())
	return nil
}

// send runs batch. On a direct connection it first prepares those of its
// statements that are new there, which pgx then finds by their text.
func send(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch) error {
	if conn.PgConn().CustomData()[directKey] == true {
		for _, q := range batch.QueuedQueries {
			if _, err := conn.Prepare(ctx, q.SQL, q.SQL); err != nil {
				return err
			}
		}
	}
	return conn.SendBatch(ctx, batch).Close()
}
