/* The program of the README's transcript. */
#include <stdlib.h>
#include <string.h>

enum state {
    IDLE,
    RUNNING,
};

struct slot {
    int id;
    struct slot *next;
};

struct {
    char name[16];
    enum state state;
    struct slot slots[4];
} config = {"al", IDLE, {[2] = {3}}};

struct database {
    struct pager {
        long pages;
        int version;
    } * pager;
};

float grid[1024][1024];

static int handle_request(struct database *db)
{
    strcpy(config.name, "alexandra");
    config.state = RUNNING;
    config.slots[2].id++;
    config.slots[2].next = &config.slots[3];
    db->pager->version++;
    for (int row = 256; row < 320; row++)
        for (int column = 512; column < 576; column++)
            grid[row][column] += 1;
    return 101;
}

int main(void)
{
    struct database *db = malloc(sizeof *db);
    db->pager = malloc(sizeof *db->pager);
    *db->pager = (struct pager){12, 3};
    int status = 0;
    status = handle_request(db); // REQUEST
    return status != 101;
}
