/*
 * Where paths start. The selected frame and the program's own globals come first, then the other
 * frames, then libraries, then other threads: each a step behind the last.
 */
#include "core/alloc/allocator.h"
#include "core/elf/declarations.h"
#include "core/elf/source_names.h"
#include "core/heap/internal.h"
#include "core/snapshot/fortran_names.h"
#include "core/snapshot/local_names.h"
#include "core/snapshot/names.h"

enum {
    SNIFF_LIMIT = 1 << 20, /* bytes of a library's data that are worth a look before its DWARF */
};

ms_error *ms_graph_add_root(ms_graph *graph, ms_root root, const ms_type *type, uint64_t address)
{
    ms_record record = {.address = address,
                        .edge = MS_EDGE_ROOT,
                        .is_certain = true,
                        .ordinal = (uint32_t)graph->roots.count};
    const ms_type *element = type ? ms_type_innermost(type) : NULL;
    bool is_borrowed =
        root.local && type && type->axes && ms_local_lies_elsewhere(root.frame, root.local);
    if (!type || !type->size || type->size >> MS_OFFSET_BITS || address + type->size < address ||
        (!root.given && !is_borrowed && element->kind != MS_TYPE_POINTER &&
         element->kind != MS_TYPE_STRUCT && !type->rules &&
         !ms_value_type_of(element, graph->snapshot->host.platform)))
        return NULL;
    ms_layout *layout;
    MS_TRY(ms_layout_of(&graph->layouts, type, &layout));
    record.layout = layout->id;
    if (type->has_gaps || is_borrowed)
        record.length_kind = MS_ARRAY_IS_VIEW;
    ms_target_room room;
    bool is_on_heap = (root.given || is_borrowed || (root.variable && root.variable->is_local)) &&
                      ms_graph_room(graph, address, &room);
    if (is_on_heap && is_borrowed &&
        (type->size > room.size || (room.block && ms_block_is_free(room.block))))
        return NULL;
    if (!is_on_heap && !layout->leads_on)
        return NULL;
    if (graph->old && !root.variable)
        MS_TRY(graph->old->find_root(graph->old->context, &root,
                                     (ms_range){address, address + type->size}));
    if (is_borrowed && root.old.type)
        root.old.range.end = root.old.range.start + ms_types_common_size(type, root.old.type);
    /* One that was given only a label names itself, and takes no name from what it leads to. */
    record.is_barred = root.label && !root.name;
    record.is_certain = !record.is_barred;
    MS_TRY(MS_APPEND(&graph->roots, root));
    ms_node_id id = (ms_node_id)graph->records.count;
    MS_TRY(is_on_heap ? ms_graph_add(graph, &record, room.block, &id)
                      : MS_APPEND(&graph->records, record));
    return ms_graph_set_old(graph, id, root.old.has_address ? root.old.range : (ms_range){0});
}

ms_error *ms_graph_add_given(ms_graph *graph, const ms_objects *objects, bool of_runtime)
{
    MS_EACH (object, objects)
        if (!object->space && object->name && ms_type_is_of_runtime(object->type) == of_runtime)
            MS_TRY(ms_graph_add_root(graph, (ms_root){.given = object}, object->type,
                                     object->range.start));
    return NULL;
}

static bool range_points_at_heap(ms_graph *graph, ms_range range)
{
    uint64_t word = graph->snapshot->host.platform.pointer_size, value;
    if (ms_range_size(range) > SNIFF_LIMIT)
        return true;
    for (uint64_t i = 0; i < ms_range_size(range) / word; i++) {
        ms_target_room room;
        if (ms_memory_read_pointer(&graph->snapshot->host,
                                   ms_align_down(range.start, word) + i * word, &value) &&
            value && ms_graph_room(graph, value, &room) &&
            !(room.block && ms_block_is_free(room.block)))
            return true;
    }
    return false;
}

/* A local that is declared further down holds a pointer that an earlier call left there. */
static ms_error *add_local_in_memory(ms_graph *graph, ms_root root)
{
    const ms_local *local = root.local;
    const ms_loaded_module *loaded = ms_snapshot_module_at(graph->snapshot, root.frame->pc);
    bool is_leftover = false;
    if (loaded && local->type && !local->is_static && root.frame->language != MS_LANGUAGE_FORTRAN &&
        range_points_at_heap(graph, (ms_range){local->where, local->where + local->type->size}))
        MS_TRY(ms_module_is_before_declaration(loaded->module, root.frame->pc - loaded->bias,
                                               local->name, &is_leftover));
    return is_leftover ? NULL : ms_graph_add_root(graph, root, local->type, local->where);
}

static ms_error *add_frame(ms_graph *graph, const ms_thread *thread, const ms_frame *frame)
{
    for (const ms_local *local = frame->locals; local < frame->locals + frame->local_count;
         local++) {
        ms_root root = {.local = local, .thread = thread, .frame = frame};
        if (local->place == MS_LOCAL_IN_MEMORY)
            MS_TRY(add_local_in_memory(graph, root));
        else if (local->place == MS_LOCAL_VALUE && local->type &&
                 local->type->kind == MS_TYPE_POINTER)
            MS_TRY(ms_graph_add_root(graph, root, local->type, 0));
    }
    return NULL;
}

/* Parsing a library's variables costs far more than looking at their bytes. */
static bool points_at_heap(ms_graph *graph, const ms_loaded_module *loaded)
{
    MS_EACH (section, &loaded->module->sections)
        if (section->writable &&
            range_points_at_heap(graph, ms_range_shift(section->range, loaded->bias)))
            return true;
    MS_EACH (thread, &graph->snapshot->threads)
        MS_EACH (block, &thread->tls)
            if (block->module == loaded->module && range_points_at_heap(graph, block->range))
                return true;
    return false;
}

static ms_error *note_count(ms_graph *graph, const ms_symbol *symbol, const ms_type *type,
                            uint64_t address)
{
    uint64_t value;
    if (type && type->kind == MS_TYPE_INT && type->size <= 8 && ms_count_kind_of(symbol->name) &&
        ms_memory_read_unsigned(&graph->snapshot->host, address, type->size, &value))
        return MS_APPEND(&graph->global_counts, (ms_global_count){symbol->name, value});
    return NULL;
}

static ms_error *add_symbol(ms_graph *graph, ms_root root, uint64_t base)
{
    uint64_t address = root.symbol->range.start + base;
    if (ms_allocators_own_symbol(graph->snapshot, root.module->module, root.symbol) ||
        !MS_FIND(&graph->snapshot->host.extents, address))
        return NULL;
    const ms_type *type;
    if (root.module->order != 0 &&
        !range_points_at_heap(graph, ms_range_shift(root.symbol->range, base)))
        return NULL;
    MS_TRY(ms_module_symbol_type(root.module->module, root.symbol, &type));
    if (root.module->order == 0)
        MS_TRY(note_count(graph, root.symbol, type, address));
    return ms_graph_add_root(
        graph, root, ms_described_variable(root.module->module, root.symbol->name, type), address);
}

static bool is_writable(const ms_module *module, const ms_symbol *symbol)
{
    const ms_section *section = MS_FIND(&module->sections, symbol->range.start);
    return section && section->writable;
}

static ms_error *add_thread_local(ms_graph *graph, ms_root root, bool other_threads)
{
    MS_EACH (thread, &graph->snapshot->threads) {
        root.thread = thread;
        if ((thread->id.number != graph->snapshot->thread) == other_threads)
            MS_EACH (block, &thread->tls)
                if (block->module == root.module->module)
                    MS_TRY(add_symbol(graph, root, block->range.start));
    }
    return NULL;
}

static ms_error *add_module(ms_graph *graph, const ms_loaded_module *loaded, bool other_threads)
{
    ms_module *module = loaded->module;
    if (module->is_loader || (module == graph->blocks->replacement && loaded->order != 0))
        return NULL;
    if ((other_threads && !module->tls_size) || (loaded->order && !points_at_heap(graph, loaded)))
        return NULL;
    MS_AUTO(ms_array_free) ms_symbol_list symbols = {0};
    MS_TRY(ms_module_symbols(module, &symbols));
    MS_EACH (symbol, &symbols) {
        MS_TRY(ms_work_poll(graph->work));
        ms_root root = {.symbol = *symbol, .module = loaded};
        if ((*symbol)->kind == MS_SYMBOL_TLS)
            MS_TRY(add_thread_local(graph, root, other_threads));
        else if ((*symbol)->kind == MS_SYMBOL_DATA && !other_threads &&
                 is_writable(module, *symbol))
            MS_TRY(add_symbol(graph, root, loaded->bias));
    }
    return NULL;
}

static unsigned level_of_frame(const ms_graph *graph, const ms_thread *thread,
                               const ms_frame *frame)
{
    const ms_snapshot *snapshot = graph->snapshot;
    if (graph->options.is_by_lifetime)
        return frame->function && strcmp(ms_unqualified(frame->function), "main") == 0 ? 1
               : frame->number                                                         ? 2
                                                                                       : 3;
    return thread->id.number != snapshot->thread ? 3 : frame->number != snapshot->frame;
}

ms_error *ms_graph_add_roots(ms_graph *graph, const ms_objects *given, unsigned level)
{
    const ms_snapshot *snapshot = graph->snapshot;
    if (level == 0 && given)
        MS_TRY(ms_graph_add_given(graph, given, false));
    MS_EACH (thread, &snapshot->threads)
        MS_EACH (frame, &thread->frames)
            if (level_of_frame(graph, thread, frame) == level)
                MS_TRY(add_frame(graph, thread, frame));
    MS_AUTO(ms_array_free) ms_module_order order = {0};
    MS_TRY(ms_modules_in_order(snapshot, &order));
    MS_EACH (loaded, &order) {
        bool is_own = (*loaded)->order == 0 || (*loaded)->is_jit;
        if (level == (is_own ? 0 : 2) || (level == 3 && snapshot->threads.count > 1))
            MS_TRY(add_module(graph, *loaded, level == 3));
    }
    return NULL;
}

static ms_error *name_local(ms_graph *graph, ms_root *root)
{
    const ms_snapshot *snapshot = graph->snapshot;
    const ms_local *local = root->local;
    bool is_selected = root->frame == ms_snapshot_selected_frame(snapshot);
    root->label = ms_local_name(root->frame, local, &graph->arena);
    if (root->label && !is_selected && root->frame->function)
        root->label = ms_arena_format(&graph->arena, "%s::%s", root->frame->function, root->label);
    if (!root->label)
        return &ms_no_memory;
    if (!strpbrk(local->name, ".[") && root->thread->id.number == snapshot->thread)
        MS_TRY(ms_local_exact_name(snapshot, root->frame, local, &graph->arena, &root->name));
    ms_runtime_variable nearer = {0};
    if (root->name && graph->runtime)
        MS_TRY(ms_runtime_lookup(&graph->memory.space, root->name, &graph->arena, &nearer));
    root->name = nearer.address ? NULL : root->name;
    return NULL;
}

ms_error *ms_graph_name_root(ms_graph *graph, ms_root *root)
{
    if (root->label)
        return NULL;
    if (root->given) {
        root->label = root->name = root->given->name;
        return NULL;
    }
    if (root->variable)
        return ms_graph_name_runtime_root(graph, root);
    if (root->local)
        return name_local(graph, root);
    MS_AUTO(ms_text_free) ms_text name = {0};
    MS_TRY(ms_format_global(graph->snapshot, root->module, root->symbol, &name));
    if (!(root->label = ms_arena_string(&graph->arena, ms_text_string(&name))))
        return &ms_no_memory;
    if (!root->thread || root->thread->id.number == graph->snapshot->thread)
        root->name = root->label;
    return NULL;
}
