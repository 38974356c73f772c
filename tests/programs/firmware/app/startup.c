/* The vector table, which is flash although it is not called .text. */
int main(void);
extern char stack_top[];

void reset_handler(void)
{
    main();
}

__attribute__((section(".isr_vector"), used))
const void *const vectors[48] = {stack_top, reset_handler};
