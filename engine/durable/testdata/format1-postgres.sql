-- A store of format 1, with a timer in each state and both kinds of series.
-- Every release must open it. Never change this file.
CREATE SCHEMA punctual;
CREATE TABLE punctual.punctual_format (format integer PRIMARY KEY);
INSERT INTO punctual.punctual_format VALUES (1);
CREATE TABLE punctual.punctual_timers (
	due        bigint NOT NULL,
	wake       bigint,
	lease      bigint,
	holder     bigint,
	began      bigint,
	origin     bigint,
	attempt    integer NOT NULL DEFAULT 0,
	excused    integer NOT NULL DEFAULT 0,
	key        text COLLATE "C" NOT NULL,
	queue      text COLLATE "C" NOT NULL,
	schedule   text NOT NULL DEFAULT '',
	last_error text NOT NULL DEFAULT '',
	value      text NOT NULL,
	PRIMARY KEY (key, queue)
) WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);
CREATE INDEX punctual_timers_wake ON punctual.punctual_timers (queue, wake, key) WHERE wake IS NOT NULL;
CREATE TABLE punctual.punctual_cancelled (holder bigint PRIMARY KEY, lease bigint NOT NULL);
INSERT INTO punctual.punctual_timers (queue, key, value, due, wake, lease, holder, began, origin, attempt, excused, schedule, last_error) VALUES
	('q', 'cron', '"yearly"', 978307200000000, 978307200000000, NULL, NULL, 978307199999995, 978307200000000, 0, 0, 'cron CRON_TZ=Asia/Tokyo @yearly', 'failed'),
	('q', 'dead', '""', 978307200000000, NULL, NULL, NULL, 978307200000000, NULL, 10, 0, '', 'failed'),
	('q', 'every', '"hourly"', 978307200000000, 978307200000000, NULL, NULL, NULL, 978304800000000, 0, 0, 'every 1h0m0s', ''),
	('q', 'pending é', '"a \"value\""', 32472241445000006, 32472241445000006, NULL, NULL, NULL, NULL, 0, 0, '', ''),
	('q', 'retrying', '""', 978307200000000, 978307201000000, NULL, NULL, 978307200000000, NULL, 2, 1, '', 'context canceled'),
	('q', 'running', '""', 978307200000000, 978307200000000, 978307210000000, 4242, 978307200000000, NULL, 1, 0, '', '');
INSERT INTO punctual.punctual_cancelled VALUES (77, 978307200000000);
