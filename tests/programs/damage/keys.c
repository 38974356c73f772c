/* Keeps keys of 32 bytes in SQLite, and prints them. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int print_row(void *unused, int count, char **values, char **names)
{
    (void)unused;
    for (int i = 0; i < count; i++)
        printf("%s = %s\n", names[i], values[i]);
    return 0;
}

static void run(sqlite3 *db, const char *sql)
{
    if (sqlite3_exec(db, sql, print_row, NULL, NULL) != SQLITE_OK)
        exit(1);
}

int main(void)
{
    sqlite3 *db = NULL;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (sqlite3_open(":memory:", &db) != SQLITE_OK)
        return 2;
    run(db, "create table keys(id integer primary key, secret blob)");
    run(db, "insert into keys(secret) values (zeroblob(32))");
    run(db, "select length(hex(secret)) from keys");
    run(db, "insert into keys(secret) select secret from keys");
    run(db, "select count(*) from keys");
    return sqlite3_close(db); // CLOSE
}
