/*
 * usage: pool_server [short]
 * A server that takes its objects from a pool. With "short", a session gets too little room.
 */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../fixture.h"

struct pool {
    size_t used;
    char memory[4096];
};

struct request {
    long id;
    const char *path;
};

struct session {
    struct session *next;
    long user;
    long requests;
    long last_seen;
};

/* As in nginx, only a pool's first chunk has room for all of this. */
struct chunk {
    char *end;
    struct chunk *next;
    struct request *current;
    long limit;
};

struct chunk *chunks[2];
struct request *in_chunks[2];
struct pool *pool;
struct session *sessions;
struct request *pending[4];
size_t session_size = sizeof(struct session);

static void *pool_alloc(size_t size)
{
    void *object = pool->memory + pool->used;
    pool->used += (size + 7) & ~(size_t)7;
    return object;
}

NOINLINE static void log_in(long user)
{
    struct session *session = pool_alloc(session_size);
    *session = (struct session){.user = user, .last_seen = 100}; // SET_UP
    struct session **last = &sessions;
    while (*last)
        last = &(*last)->next;
    *last = session; // LINK
}

NOINLINE static void receive(long id)
{
    struct request *request = pending[id] = pool_alloc(sizeof *request);
    request->id = id; // OWNER
    request->path = "/index.html";
}

NOINLINE static void touch(struct session *session)
{
    session->last_seen = 500; // TOUCH
}

/* Healthy: the pointers that are left over are never used again. */
NOINLINE static void reset_and_reuse(void)
{
    pool->used = 0;
    sessions = NULL;
    pending[3] = pool_alloc(sizeof(struct request));
    *pending[3] = (struct request){3, "/"};
    log_in(9);
    log_in(10);
}

/* Healthy, though each request lies in the last two members of its chunk. */
NOINLINE static void fill_chunks(void)
{
    for (int i = 0; i < 2; i++) {
        chunks[i] = calloc(1, 256);
        chunks[i]->end = (char *)chunks[i] + 256;
        in_chunks[i] = (struct request *)&chunks[i]->current;
        *in_chunks[i] = (struct request){i, "/"};
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "short"))
        session_size = offsetof(struct session, last_seen);
    pool = calloc(1, sizeof *pool);
    log_in(7); // START
    fill_chunks();
    receive(1); // FIRST_REQUEST
    log_in(8);  // SECOND_USER
    receive(2);
    touch(sessions);   // SERVE
    reset_and_reuse(); // RESET
    return 0;          // END
}
