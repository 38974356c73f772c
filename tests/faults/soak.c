/*
 * Repeats command lines in one session, which must then hold no more than after the first rounds.
 *
 * usage: soak FOLDER ROUNDS
 */
#include <stdio.h>

#include "tests/faults/inject.h"
#include "tests/faults/stage.h"

static const char *const rounds[] = {
    "save a;memdiff first a;delete a",
    "save a grid config.list@1 \"*(struct node (*)[1])config.list\";memdiff a --json;delete a",
    "memdiff first --stat;where config.list->next;memdiff first --raw -t float -- grid",
    "@other;memdiff first;@after",
    "export first -o soak.msnap",
};

int main(int argc, char **argv)
{
    char folder[] = "soak-XXXXXX";
    if (argc != 3 || chdir(argv[1]) || !mkdtemp(folder) || chdir(folder)) {
        fputs("usage: soak FOLDER ROUNDS\n", stderr);
        return 2;
    }
    stage scene;
    stage_open(&scene);
    stage_prepare(&scene, "save first;@after");
    int failures = 0;
    for (size_t i = 0; i < MS_COUNT(rounds); i++) {
        stage_prepare(&scene, rounds[i]);
        stage_prepare(&scene, rounds[i]);
        size_t memory = held_memory(), files = held_files();
        for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
            stage_prepare(&scene, rounds[i]);
        if (held_memory() > memory || held_files() > files) {
            fprintf(stderr, "FAILED: %s: memory %zu -> %zu, descriptors %zu -> %zu\n", rounds[i],
                    memory, held_memory(), files, held_files());
            failures++;
        }
    }
    stage_close(&scene);
    unlink("soak.msnap");
    return chdir("..") || rmdir(folder) || failures;
}
