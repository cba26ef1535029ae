-- A state directory of format 1, with two undelivered events. Never change this file.
PRAGMA application_id = 1667724388;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE backlog (
	receiver TEXT PRIMARY KEY,
	events INTEGER NOT NULL,
	bytes INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "backlog" VALUES('default',2,944);
CREATE TABLE identity (
	installation_id TEXT NOT NULL,
	boot_id TEXT NOT NULL
);
INSERT INTO "identity" VALUES('ce90a65b-a024-4c9c-9b1a-6cd84a78ccbf','0b0e5c1e-0000-4000-8000-000000000001');
CREATE TABLE memos (
	key TEXT PRIMARY KEY,
	first INTEGER NOT NULL,
	second INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "memos" VALUES('buckets cgroup 1',1000,1073741824);
CREATE TABLE outbox (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	receiver TEXT NOT NULL,
	priority INTEGER NOT NULL,
	event BLOB NOT NULL
);
INSERT INTO "outbox" VALUES(1,'default',1,CAST('{"schema":1,"event":"usage","id":"6daf63e9-290d-4f77-81f4-547991f6b212","seq":2,"time":"2026-12-25T11:26:19.297828Z","node":"node-1","boot_id":"0b0e5c1e-0000-4000-8000-000000000001","run_id":"785b4a52-ad82-4aa2-ab8e-32b8429013ce","labels":{},"cgroup":"/","cgroup_id":1,"kind":"host","preexisting":true,"cpu_cores":0.00661790316962731,"interval_us":60291,"cpu_delta_us":399,"cpu_usage_us":4020660271,"cpu_user_us":3640549300,"cpu_system_us":380110971,"cpu_wait_us":536965112,"memory_usage_bytes":65753088,"memory_working_set_bytes":39079936,"memory_anon_shmem_bytes":27619328,"reasons":["first"]}' AS BLOB));
INSERT INTO "outbox" VALUES(2,'default',2,CAST('{"schema":1,"event":"memory_bucket","id":"7b74f634-bea2-4473-91c5-b0aea7597440","seq":4,"time":"2026-12-25T11:26:19.297828Z","node":"node-1","boot_id":"0b0e5c1e-0000-4000-8000-000000000001","run_id":"785b4a52-ad82-4aa2-ab8e-32b8429013ce","labels":{},"cgroup":"/","cgroup_id":1,"kind":"host","preexisting":true,"used":39079936,"buckets":[1073741824]}' AS BLOB));
CREATE INDEX outbox_to_send ON outbox (receiver, id);
CREATE INDEX outbox_to_evict ON outbox (receiver, priority, id);
CREATE TRIGGER count_added AFTER INSERT ON outbox BEGIN
	INSERT INTO backlog VALUES (new.receiver, 1, length(new.event))
	ON CONFLICT (receiver) DO UPDATE SET events = events + 1, bytes = bytes + length(new.event);
END;
CREATE TRIGGER count_deleted AFTER DELETE ON outbox BEGIN
	UPDATE backlog SET events = events - 1, bytes = bytes - length(old.event)
	WHERE receiver = old.receiver;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',2);
COMMIT;
