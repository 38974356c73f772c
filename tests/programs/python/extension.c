/* What a C extension does to Python's objects. It is called through ctypes. */
typedef struct {
    long count;
    void *type;
    long size;
    void **items;
} list;

void swap_ends(list *order, double *data)
{
    void *first = order->items[0];
    order->items[0] = order->items[order->size - 1];
    order->items[order->size - 1] = first;
    data[2] = 4.5;
}
