/* Shares its base name with the SPI driver's file. */
#include <string.h>

static char uart_ring[300];
const int uart_baud_rates[10] = {9600, 19200, 115200};

int uart_send(const char *text)
{
    if (strcmp(text, "a greeting that both objects have") == 0)
        return uart_baud_rates[(int)uart_ring[0]];
    memcpy(uart_ring, text, strlen(text));
    return uart_ring[1];
}
