/* Pointers to where an array ends and something else may start. */
struct {
    unsigned char in[8];
    char version[8];
    int front[4], back[4];
    short padded[3];
    long after;
    int grid[2][3];
    struct point {
        int x, y;
    } points[2];
    double last;
} s;

long whole[4];

unsigned char *to_other_type = s.in;
char *to_next;
int *walked = &s.front[1], *unknown, *rewound = &s.back[2], *to_row = s.grid[0],
    *to_grid_end = s.grid[0];
short *to_padding;
struct point *to_points_end;
void *untyped;
long *to_whole_end = whole;
float *to_local_end;

int main(void)
{
    float local[3] = {0};
    to_local_end = local;
    to_other_type = s.in + 8; // BEFORE
    to_next = s.version;
    walked = s.front + 4;
    unknown = s.back;
    rewound = s.back;
    to_row = s.grid[1];
    to_grid_end = s.grid[1] + 3;
    to_padding = s.padded + 3;
    to_points_end = s.points + 2;
    untyped = s.version;
    to_whole_end = whole + 4;
    to_local_end = local + 3;
    return 0; // AFTER
}
