/* A client of SQLite that keeps some statements, and forgets what it should free. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>

sqlite3 *db;

/* On a thread that ends, so that no stack slot is left to hold a lost block by chance. */
static void *work(void *unused)
{
    for (int i = 0; i < 40; i++) {
        char *insert = sqlite3_mprintf("insert into t values (%d, 'a row of the table')", i % 10);
        sqlite3_exec(db, insert, NULL, NULL, NULL);
        if (i % 4)
            sqlite3_free(insert);
    }
    for (int i = 0; i < 25; i++) {
        sqlite3_stmt *never_finalised;
        sqlite3_prepare_v2(db, "select count(*) from t", -1, &never_finalised, NULL);
    }
    return unused;
}

static void *idle(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (!getenv("WITH_POOLS"))
        sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
    sqlite3_open(":memory:", &db);
    sqlite3_exec(db, "create table t(id, body)", NULL, NULL, NULL);
    pthread_create(&thread, NULL, idle, argv);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, argc == 1 ? work : idle, NULL); // BEFORE
    pthread_join(thread, NULL);
    exit(0); // AFTER
}
