/*
 * usage: sqlite_work DATABASE STATEMENT
 * Fills a database, and runs the statement between the two marks. SQLite's own answers are printed
 * at each mark: the columns of each table, and every page in hex.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int print_row(void *context, int count, char **values, char **names)
{
    (void)context;
    (void)names;
    for (int i = 0; i < count; i++)
        printf("%s%c", values[i], i + 1 < count ? ' ' : '\n');
    return fflush(stdout);
}

static void run(sqlite3 *db, const char *sql)
{
    if (sqlite3_exec(db, sql, print_row, NULL, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s: %s\n", sql, sqlite3_errmsg(db));
        exit(1);
    }
}

static void print_answers(sqlite3 *db)
{
    sqlite3_int64 size;
    unsigned char *image = sqlite3_serialize(db, "main", &size, 0);
    printf("image ");
    for (sqlite3_int64 i = 0; i < size; i++)
        printf("%02x", image[i]);
    printf("\n");
    sqlite3_free(image);
    run(db, "select 'column', s.name, c.cid, c.name, s.rootpage"
            " from sqlite_schema s, pragma_table_info(s.name) c where s.type = 'table'");
}

int main(int argc, char **argv)
{
    sqlite3 *db = NULL;
    if (argc != 3 || sqlite3_open(argv[1], &db) != SQLITE_OK)
        return 2;
    run(db, "pragma synchronous = off;"
            "create table account(id integer primary key, name text, balance int);"
            "create index by_name on account(name);"
            "with recursive n(i) as (select 1 union all select i + 1 from n where i < 300)"
            "  insert into account select i, 'owner ' || i, 100 * i from n;");
    print_answers(db);
    run(db, argv[2]);         // BEFORE
    print_answers(db);        // AFTER
    return sqlite3_close(db); // ANSWERED
}
