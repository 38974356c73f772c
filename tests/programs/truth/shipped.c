/* To be stripped, with its debug info put elsewhere. */
static struct {
    int id;
    double load;
} config;

__attribute__((noinline)) void before(void) {}

__attribute__((noinline)) void after(void) {}

int main(void)
{
    int local[4] = {0};
    before();
    config.load = 1.5;
    local[2] = 7;
    after();
    return local[2] - 7;
}
