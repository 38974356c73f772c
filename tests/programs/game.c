/* Values that rise and fall, some on every frame and some only when the player is hit. */
#include <stdlib.h>

#include "fixture.h"

unsigned frames;
double fuel = 100;
struct {
    int lives, score, debt, balance;
    float speed;
    unsigned level : 4;
    char name[8];
} player = {3, 0, -1, 1, -2.5F, 1, "ann"};
short history[4] = {5, 5};
void *hidden;

static void draw(void)
{
    frames++;
    fuel -= 0.5;
}

int main(void)
{
    int *words = hidden = calloc(16, sizeof *words);
    words[2] = 0x100;
    words[4] = 0xff;
    words = NULL;
    STOP(); // IDLE
    draw();
    STOP(); // STILL_IDLE
    draw();
    player.lives--;
    player.score += 256;
    player.debt = 1;
    player.balance = -1;
    player.speed = -1;
    player.level++;
    player.name[0] = 'A';
    history[0]--;
    history[1]++;
    ((int *)hidden)[2]--;
    ((int *)hidden)[4]++;
    STOP(); // HIT
    return 0;
}
