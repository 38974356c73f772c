/* A program that registers code with GDB, and with -DREADER the reader that GDB needs for it. */
#ifdef READER
#include <gdb/jit-reader.h>

GDB_DECLARE_GPL_COMPATIBLE_READER

static enum gdb_status read_code(struct gdb_reader_funcs *self, struct gdb_symbol_callbacks *gdb,
                                 void *memory, long size)
{
    gdb->object_close(gdb, gdb->object_open(gdb));
    return GDB_SUCCESS;
}

static enum gdb_status unwind(struct gdb_reader_funcs *self, struct gdb_unwind_callbacks *gdb)
{
    return GDB_FAIL;
}

static void destroy(struct gdb_reader_funcs *self) {}

struct gdb_reader_funcs *gdb_init_reader(void)
{
    static struct gdb_reader_funcs reader = {GDB_READER_INTERFACE_VERSION, .read = read_code,
                                             .unwind = unwind, .destroy = destroy};
    return &reader;
}
#else
#include <stdint.h>
#include <unistd.h>

struct entry {
    struct entry *next, *previous;
    const char *code;
    uint64_t size;
} entry = {.code = "code", .size = 4};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {1};

void __jit_debug_register_code(void) {}

int count;

int main(void)
{
    __jit_debug_descriptor.action = 1;
    __jit_debug_descriptor.relevant = __jit_debug_descriptor.first = &entry;
    __jit_debug_register_code();
    count++; // REGISTERED
    opterr = 0;
    return 0; // COUNTED
}
#endif
