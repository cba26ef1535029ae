// SPDX-License-Identifier: Apache-2.0
#include "sink/outbox/store.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "base/embed.h"
#include "base/text.h"

#define APPLICATION_ID 0x63677464

EMBED_TEXT(store_schema, "user/sink/outbox/schema.sql");

enum statement {
	ADD_EVENT,
	READ_EVENTS,
	DELETE_EVENTS,
	EVICT_EVENT,
	PUT_MEMO,
	ERASE_MEMO,
	READ_MEMOS,
	READ_BACKLOG,
	TOTAL_BYTES,
	STATEMENT_COUNT,
};

static const char *const statement_texts[STATEMENT_COUNT] = {
	[ADD_EVENT] = "INSERT INTO outbox (receiver, priority, event) VALUES (?, ?, ?)",
	[READ_EVENTS] = ("SELECT id, priority, event FROM outbox "
			 "WHERE receiver = ? AND id > ? ORDER BY id"),
	[DELETE_EVENTS] = "DELETE FROM outbox WHERE receiver = ? AND id <= ?",
	[EVICT_EVENT] = ("DELETE FROM outbox WHERE id = (SELECT id FROM outbox WHERE receiver = ("
			 "SELECT receiver FROM backlog WHERE events > 0 AND "
			 "bytes >= (SELECT max(bytes) / 8 FROM backlog) ORDER BY "
			 "(SELECT min(priority) FROM outbox WHERE receiver = backlog.receiver), "
			 "bytes DESC LIMIT 1) ORDER BY priority, id LIMIT 1) RETURNING receiver"),
	[PUT_MEMO] = ("INSERT INTO memos VALUES (?1, ?2, ?3) ON CONFLICT (key) DO UPDATE SET "
		      "first = iif(?2 < 0, first, ?2), second = iif(?3 < 0, second, ?3)"),
	[ERASE_MEMO] = "DELETE FROM memos WHERE key = ?",
	[READ_MEMOS] = "SELECT key, first, second FROM memos",
	[READ_BACKLOG] = "SELECT receiver, events, bytes FROM backlog WHERE events > 0",
	[TOTAL_BYTES] = ("SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
			 "pragma_freelist_count, pragma_page_size"),
};

struct store {
	sqlite3 *db;
	sqlite3_stmt *statements[STATEMENT_COUNT];
	struct uuid installation_id;
	char error[128];
};

/* The errno for an SQLite result, whose message is kept. */
static int check(struct store *store, int code)
{
	int cause = sqlite3_system_errno(store->db);

	if (code == SQLITE_OK || code == SQLITE_DONE || code == SQLITE_ROW)
		return 0;
	text_copy(store->error, sizeof(store->error),
		  (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause ?
			  strerror(cause) :
			  sqlite3_errmsg(store->db));
	switch (code) {
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* our statements are sound, so the schema is not */
		return -EUCLEAN;
	case SQLITE_FULL:
		return -ENOSPC;
	case SQLITE_NOMEM:
		return -ENOMEM;
	default:
		return -EIO;
	}
}

static int execute(struct store *store, const char *sql)
{
	return check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

/* Takes over @sql, which is from sqlite3_mprintf(). */
static int execute_made(struct store *store, char *sql)
{
	int result = sql ? execute(store, sql) : -ENOMEM;

	sqlite3_free(sql);
	return result;
}

static int copy_first_column(void *buffer, int count, char **values, char **names)
{
	text_copy(buffer, sizeof(struct uuid), values[0] ? values[0] : "");
	return 0;
}

/* The answer to a query for one short value. */
static int ask(struct store *store, const char *sql, char answer[sizeof(struct uuid)])
{
	answer[0] = '\0';
	return check(store, sqlite3_exec(store->db, sql, copy_first_column, answer, NULL));
}

static int ask_number(struct store *store, const char *sql, long *number)
{
	char answer[sizeof(struct uuid)];
	int result = ask(store, sql, answer);

	*number = strtol(answer, NULL, 10);
	return result;
}

static int refuse(struct store *store, int code, const char *why)
{
	text_copy(store->error, sizeof(store->error), why);
	return code;
}

/* Only reads, so that a file which is not ours to change stays as it is. */
static int examine(struct store *store, bool *is_new)
{
	char verdict[sizeof(struct uuid)];
	long application = 0;
	long format = 0;
	long tables = 0;
	int result = ask_number(store, "PRAGMA application_id", &application);

	if (!result)
		result = ask_number(store, "PRAGMA user_version", &format);
	if (!result)
		result = ask_number(store, "SELECT count(*) FROM sqlite_master", &tables);
	*is_new = !tables;
	if (result || *is_new)
		return result;
	if (application != APPLICATION_ID || format < 1)
		return refuse(store, -EUCLEAN, "it is not cgtide's");
	if (format > STORE_FORMAT)
		return refuse(store, -EPROTO, "a newer cgtide wrote it");
	result = ask(store, "PRAGMA quick_check(1)", verdict);
	return result || strcmp(verdict, "ok") == 0 ? result :
						      refuse(store, -EUCLEAN, "it is damaged");
}

static int create(struct store *store, const char *boot_id)
{
	/* This must come before the first table. With it, the file shrinks after an outage. */
	int result = execute(store, "PRAGMA auto_vacuum = FULL");

	if (!result)
		result = store_begin(store);
	if (result)
		return result;
	return store_end(
		store,
		execute_made(store, sqlite3_mprintf("%s INSERT INTO identity VALUES (%Q, %Q);"
						    "PRAGMA application_id = %d;"
						    "PRAGMA user_version = %d",
						    store_schema, uuid_new().text, boot_id,
						    APPLICATION_ID, STORE_FORMAT)));
}

/* Writes nothing within one boot, so that a full disk cannot keep the queues from being read. */
static int enter_boot(struct store *store, const char *boot_id)
{
	char stored[sizeof(struct uuid)];
	int result = ask(store, "SELECT boot_id FROM identity", stored);

	if (result || strcmp(stored, boot_id) == 0)
		return result;
	result = store_begin(store);
	if (result)
		return result;
	return store_end(store,
			 execute_made(store, sqlite3_mprintf("DELETE FROM memos;"
							     "UPDATE identity SET boot_id = %Q",
							     boot_id)));
}

static int prepare(struct store *store, const char *path, const char *boot_id)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	int result =
		check(store, sqlite3_open_v2(path ? path : ":memory:", &store->db, flags, NULL));
	bool is_new = false;

	if (!result && path && sqlite3_db_readonly(store->db, "main"))
		return refuse(store, -EROFS, "it is read-only");
	/* The lock spares the shared-memory file. A kill loses nothing; a power cut, seconds. */
	if (!result)
		result = execute(store, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -512;"
					"PRAGMA temp_store = MEMORY");
	if (!result)
		result = examine(store, &is_new);
	if (!result)
		result = is_new ? create(store, boot_id) : enter_boot(store, boot_id);
	if (!result)
		result = execute(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
					"PRAGMA journal_size_limit = 4194304");
	if (!result)
		result = ask(store, "SELECT installation_id FROM identity",
			     store->installation_id.text);
	for (enum statement each = 0; !result && each < STATEMENT_COUNT; each++)
		result = check(store, sqlite3_prepare_v2(store->db, statement_texts[each], -1,
							 &store->statements[each], NULL));
	return result;
}

int store_open(const char *path, const char *boot_id, struct store **opened, struct error *error)
{
	struct store *store = calloc(1, sizeof(*store));
	int result;

	if (!store)
		return error_no_memory(error);
	/* To an older SQLite, our statements would look like damage. */
	if (sqlite3_libversion_number() < 3035000)
		result = refuse(store, -ENOSYS, "SQLite 3.35 or later is needed");
	else
		result = prepare(store, path, boot_id);
	if (result) {
		error_set(error, result, "%s", store->error);
		store_close(store);
		return result;
	}
	*opened = store;
	return 0;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	for (enum statement each = 0; each < STATEMENT_COUNT; each++)
		sqlite3_finalize(store->statements[each]);
	sqlite3_close(store->db);
	free(store);
}

const char *store_error(const struct store *store)
{
	return store->error;
}

const char *store_installation_id(const struct store *store)
{
	return store->installation_id.text;
}

int store_begin(struct store *store)
{
	return execute(store, "BEGIN");
}

int store_end(struct store *store, int result)
{
	if (!result)
		result = execute(store, "COMMIT");
	if (result)
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	return result;
}

/* The statement, with @text bound to its first parameter and @number to its second, if any. */
static sqlite3_stmt *bind(struct store *store, enum statement which, const char *text,
			  int64_t number)
{
	sqlite3_stmt *statement = store->statements[which];

	sqlite3_bind_text(statement, 1, text, -1, SQLITE_STATIC);
	if (sqlite3_bind_parameter_count(statement) > 1)
		sqlite3_bind_int64(statement, 2, number);
	return statement;
}

/* Resetting a statement gives the error of its last step, and ends its own transaction. */
static int finish(struct store *store, sqlite3_stmt *statement)
{
	return check(store, sqlite3_reset(statement));
}

static int run(struct store *store, sqlite3_stmt *statement)
{
	sqlite3_step(statement);
	return finish(store, statement);
}

static const char *column_text(sqlite3_stmt *statement, int column)
{
	const unsigned char *text = sqlite3_column_text(statement, column);

	return text ? (const char *)text : "";
}

int store_add_event(struct store *store, const char *receiver, enum priority priority,
		    const char *json)
{
	sqlite3_stmt *statement = bind(store, ADD_EVENT, receiver, priority);

	sqlite3_bind_blob(statement, 3, json, (int)strlen(json), SQLITE_STATIC);
	return run(store, statement);
}

int store_put_memo(struct store *store, const struct memo *memo)
{
	sqlite3_stmt *statement =
		bind(store, memo->erase ? ERASE_MEMO : PUT_MEMO, memo->key, memo->value[0]);

	if (!memo->erase)
		sqlite3_bind_int64(statement, 3, memo->value[1]);
	return run(store, statement);
}

int store_evict(struct store *store, char receiver[RECEIVER_NAME_SIZE])
{
	sqlite3_stmt *statement = store->statements[EVICT_EVENT];
	bool found = sqlite3_step(statement) == SQLITE_ROW;
	int result;

	text_copy(receiver, RECEIVER_NAME_SIZE, found ? column_text(statement, 0) : "");
	result = finish(store, statement);
	return result || found ? result : -ENOENT;
}

int store_clear_memos(struct store *store)
{
	return execute(store, "DELETE FROM memos");
}

int store_delete_through(struct store *store, const char *receiver, int64_t id)
{
	return run(store, bind(store, DELETE_EVENTS, receiver, id));
}

int store_total_bytes(struct store *store, uint64_t *bytes)
{
	sqlite3_stmt *statement = store->statements[TOTAL_BYTES];

	*bytes = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	return finish(store, statement);
}

int store_each_event(struct store *store, const char *receiver, int64_t after_id,
		     store_event_visitor *visit, void *context)
{
	sqlite3_stmt *statement = bind(store, READ_EVENTS, receiver, after_id);

	while (sqlite3_step(statement) == SQLITE_ROW &&
	       visit(context, sqlite3_column_int64(statement, 0), sqlite3_column_int(statement, 1),
		     column_text(statement, 2)))
		continue;
	return finish(store, statement);
}

int store_each_memo(struct store *store, store_memo_visitor *visit, void *context)
{
	sqlite3_stmt *statement = store->statements[READ_MEMOS];

	while (sqlite3_step(statement) == SQLITE_ROW) {
		struct memo memo = { .value = { sqlite3_column_int64(statement, 1),
						sqlite3_column_int64(statement, 2) } };

		text_copy(memo.key, sizeof(memo.key), column_text(statement, 0));
		visit(context, &memo);
	}
	return finish(store, statement);
}

int store_each_backlog(struct store *store, store_backlog_visitor *visit, void *context)
{
	sqlite3_stmt *statement = store->statements[READ_BACKLOG];

	while (sqlite3_step(statement) == SQLITE_ROW) {
		struct backlog backlog = { .events = sqlite3_column_int64(statement, 1),
					   .bytes = sqlite3_column_int64(statement, 2) };

		text_copy(backlog.receiver, sizeof(backlog.receiver), column_text(statement, 0));
		visit(context, &backlog);
	}
	return finish(store, statement);
}
