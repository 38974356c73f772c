/*
 * usage: sqlite_statements EARLY LATE MEASURED
 * Fills a database. EARLY runs before that, LATE after it, and MEASURED between the two marks.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static void run(sqlite3 *db, const char *sql)
{
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s: %s\n", sql, sqlite3_errmsg(db));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    remove("accounts.db");
    sqlite3_test_control(SQLITE_TESTCTRL_PRNG_SEED, 1, NULL);
    if (argc != 4 || sqlite3_open("accounts.db", &db) != SQLITE_OK)
        return 2;
    run(db, "pragma synchronous = off");
    run(db, argv[1]);
    run(db, "create table account(id integer primary key, name text, balance int);"
            "create index by_name on account(name);"
            "create table entry(account int references account, amount real, note text);"
            "with recursive n(i) as (select 1 union all select i + 1 from n where i < 300)"
            "  insert into account select i, 'owner ' || i, 100 * i from n;");
    sqlite3_prepare_v2(db, "select name, balance from account where id > ?", -1, &query, NULL);
    sqlite3_bind_int(query, 1, 7);
    sqlite3_step(query);
    run(db, argv[2]);
    run(db, argv[3]); // BEFORE
    sqlite3_step(query);
    sqlite3_finalize(query); // AFTER
    return sqlite3_close(db);
}
