#include <inttypes.h>

#include "core/report/where.h"
#include "core/snapshot/names.h"
#include "core/value/preview.h"

enum {
    VALUE_WIDTH = 60,
};

static void begin_line(ms_sink *out, const char *owner, const char *verb)
{
    ms_sink_format(out, "  %-14s", verb);
    ms_sink_add_name(out, owner);
}

static void write_typed(ms_sink *out, ms_space *memory, const ms_type *type, uint64_t address)
{
    ms_sink_add(out, ", ");
    ms_sink_add_name(out, type->name);
    if (!memory)
        return;
    ms_sink_add(out, " = ");
    ms_preview_in(&out->pending, memory, type, address, VALUE_WIDTH);
}

static ms_error *write_symbol(ms_sink *out, ms_space *memory, const ms_loaded_module *loaded,
                              const ms_symbol *symbol)
{
    static const char *const kinds[] = {[MS_SYMBOL_DATA] = "variable",
                                        [MS_SYMBOL_FUNCTION] = "function",
                                        [MS_SYMBOL_TLS] = "thread-local"};
    uint64_t address = symbol->range.start + loaded->bias;
    begin_line(out, loaded->module->name, "defined by");
    ms_sink_format(out, ": %s", kinds[symbol->kind]);
    if (symbol->kind != MS_SYMBOL_TLS)
        ms_sink_format(out, " at 0x%" PRIx64, address);
    if (symbol->file) {
        ms_sink_add(out, ", static in ");
        ms_sink_add_name(out, symbol->file);
    } else if (!loaded->is_jit) {
        ms_sink_add(out, symbol->is_exported ? "" : ", private to it");
    }
    const ms_type *type = NULL;
    if (symbol->kind != MS_SYMBOL_FUNCTION)
        MS_TRY(ms_module_symbol_type(loaded->module, symbol, &type));
    if (type)
        write_typed(out, symbol->kind == MS_SYMBOL_DATA ? memory : NULL, type, address);
    ms_sink_add(out, "\n");
    return NULL;
}

static bool write_local(ms_sink *out, const ms_snapshot *layout, ms_space *memory, const char *name)
{
    const ms_frame *frame = ms_snapshot_selected_frame(layout);
    ms_variable local;
    ms_error *error = ms_find_local(frame, name, &local);
    bool exists = !error || error->code != MS_ERROR_NOT_FOUND;
    if (exists) {
        begin_line(out, frame->function ? frame->function : "the selected frame", "in scope in");
        if (error || !local.has_address) {
            ms_sink_add(out, error ? ": optimised out" : ": in a register");
        } else {
            ms_sink_format(out, ": at 0x%" PRIx64, local.range.start);
            write_typed(out, memory, local.type, local.range.start);
        }
        ms_sink_add(out, "\n");
    }
    ms_error_free(error);
    return exists;
}

ms_error *ms_write_definitions(ms_sink *out, const ms_snapshot *layout, ms_space *memory,
                               const char *name, ms_work *work)
{
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(layout, &order));
    bool is_defined = write_local(out, layout, memory, name);
    MS_EACH (loaded, &order) {
        MS_TRY(ms_work_poll(work));
        ms_module *module = (*loaded)->module;
        MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
        MS_TRY(ms_module_lookup(module, name, &symbols));
        MS_EACH (symbol, &symbols)
            MS_TRY(write_symbol(out, memory, *loaded, *symbol));
        bool is_unplaced = !symbols.count && ms_module_has_unplaced(module, name);
        is_defined |= symbols.count || is_unplaced;
        if (is_unplaced) {
            begin_line(out, module->name, "defined by");
            ms_sink_add(out, ": " MS_UNPLACED_REASON "\n");
        } else if (!symbols.count && ms_module_imports(module, name)) {
            begin_line(out, module->name, "only used by");
            ms_sink_add(out, "\n");
        }
    }
    if (is_defined)
        return NULL;
    ms_sink_format(out, "  not defined by any of its %zu module%s\n", order.count,
                   ms_plural(order.count));
    if (ms_snapshot_has_jit(layout))
        ms_sink_add(out, "  (if it is a JIT variable: " MS_UNMATERIALISED_REASON ")\n");
    return NULL;
}
