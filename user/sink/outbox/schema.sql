-- Format 1. user_version holds that number, and application_id spells "cgtd".

CREATE TABLE identity (
	installation_id TEXT NOT NULL,
	boot_id TEXT NOT NULL
);

-- Row ids start again with each boot, so this is emptied when boot_id changes. -1 is "not set".
CREATE TABLE memos (
	key TEXT PRIMARY KEY,
	first INTEGER NOT NULL,
	second INTEGER NOT NULL
) WITHOUT ROWID;

-- An event is kept as cgtide prints it, once for each receiver, and is shaped when it is sent.
CREATE TABLE outbox (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	receiver TEXT NOT NULL,
	priority INTEGER NOT NULL,
	event BLOB NOT NULL
);

CREATE INDEX outbox_to_send ON outbox (receiver, id);
CREATE INDEX outbox_to_evict ON outbox (receiver, priority, id);

CREATE TABLE backlog (
	receiver TEXT PRIMARY KEY,
	events INTEGER NOT NULL,
	bytes INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER count_added AFTER INSERT ON outbox BEGIN
	INSERT INTO backlog VALUES (new.receiver, 1, length(new.event))
	ON CONFLICT (receiver) DO UPDATE SET events = events + 1, bytes = bytes + length(new.event);
END;

CREATE TRIGGER count_deleted AFTER DELETE ON outbox BEGIN
	UPDATE backlog SET events = events - 1, bytes = bytes - length(old.event)
	WHERE receiver = old.receiver;
END;
