/* Cortex-M firmware with a little of everything that a footprint has to place. */
#include <stdio.h>

int uart_send(const char *text);
int spi_transfer(int word);

volatile int ticks = 7;
char samples[1000];
__attribute__((section(".noinit"))) int reset_reason[4];

__attribute__((section(".ramfunc"), noinline)) int erase_page(int page)
{
    return page * ticks;
}

__attribute__((section(".overlay_a"))) char boot_table[256] = {1};
__attribute__((section(".overlay_b"))) char idle_table[128] = {2};

int main(void)
{
    samples[ticks] = (char)uart_send("a greeting that both objects have");
    reset_reason[0] = spi_transfer(erase_page(ticks));
#ifdef WITH_PRINTF
    printf("ticks: %d\n", ticks);
#endif
    return boot_table[ticks] + idle_table[ticks];
}
