/* Nodes that only a parameter leads to once the call has returned. */
#include <stdint.h>
#include <stdlib.h>

struct node {
    struct node *next;
    long value;
};

struct node *head;
volatile uintptr_t kept; /* no pointer, so it names nothing */
int spare;

__attribute__((noipa)) void detach(struct node *list, struct node *item, int renews)
{
    list->next = item->next;
    item->next->value++;
    if (renews) {
        free(item);
        item = malloc(sizeof *item);
    }
    item->next = NULL;
    item->value = -1;
    kept = (uintptr_t)item;
}

__attribute__((noipa)) static void push(long value)
{
    struct node *node = malloc(sizeof *node);
    *node = (struct node){head, value};
    head = node;
}

/* Leaves pointers in the slots that detach's parameters get in unoptimised code. */
__attribute__((noipa)) void litter(struct node *list, struct node *item, int renews)
{
    spare = list == item || renews;
    push(0);
    head = head->next;
}

int main(void)
{
    push(1);
    push(2);
    push(3);
    push(4);
    litter(head->next, head->next, 0);
    detach(head, head->next, 0);
    detach(head, head->next, 1);
    return spare;
}
