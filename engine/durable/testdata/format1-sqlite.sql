-- A store of format 1, with a timer in each state and both kinds of series.
-- Every release must open it. Never change this file.
CREATE TABLE punctual_format (format INTEGER NOT NULL);
INSERT INTO punctual_format VALUES (1);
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
CREATE TABLE punctual_cancelled (holder INTEGER PRIMARY KEY, lease INTEGER NOT NULL);
INSERT INTO punctual_timers (queue, key, value, due, wake, lease, holder, began, origin, attempt, excused, schedule, last_error) VALUES
	('q', 'cron', '"yearly"', 978307200000000, 978307200000000, NULL, NULL, 978307199999995, 978307200000000, 0, 0, 'cron CRON_TZ=Asia/Tokyo @yearly', 'failed'),
	('q', 'dead', '""', 978307200000000, NULL, NULL, NULL, 978307200000000, NULL, 10, 0, '', 'failed'),
	('q', 'every', '"hourly"', 978307200000000, 978307200000000, NULL, NULL, NULL, 978304800000000, 0, 0, 'every 1h0m0s', ''),
	('q', 'pending é', '"a \"value\""', 32472241445000006, 32472241445000006, NULL, NULL, NULL, NULL, 0, 0, '', ''),
	('q', 'retrying', '""', 978307200000000, 978307201000000, NULL, NULL, 978307200000000, NULL, 2, 1, '', 'context canceled'),
	('q', 'running', '""', 978307200000000, 978307200000000, 978307210000000, 4242, 978307200000000, NULL, 1, 0, '', '');
INSERT INTO punctual_cancelled VALUES (77, 978307200000000);
