#include <inttypes.h>

#include "core/heap/graph.h"
#include "core/report/where.h"
#include "core/types/value.h"
#include "core/value/locate.h"
#include "core/value/preview.h"

enum {
    VALUE_WIDTH = 60,
    REFERRER_LIMIT = 4,
};

typedef struct {
    ms_sink *out;
    const ms_snapshot *snapshot;
    ms_space *memory;
    uint64_t address;
} question;

MS_PRINTF(3, 4) static void line(ms_sink *out, const char *label, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    ms_sink_format(out, "  %-9s", label);
    ms_sink_add_name(out, ms_text_string(&text));
    ms_sink_add(out, "\n");
    out->pending.failed |= text.failed;
}

/* `memory` is null if the value is not to be read. */
static ms_error *write_object(ms_sink *out, ms_platform platform, ms_space *memory,
                              const ms_object *object, uint64_t address)
{
    MS_AUTO(ms_text_free) ms_text whole = {0}, field = {0}, value = {0};
    ms_object_format(&whole, object);
    if (memory && object->type) {
        ms_text_add(&value, " = ");
        ms_preview_in(&value, memory, object->type, object->range.start, VALUE_WIDTH);
    }
    line(out, "object", "%s%s%s, %s at 0x%" PRIx64 "%s", ms_text_string(&whole),
         object->type ? "  " : "", object->type ? object->type->name : "",
         ms_size(ms_range_size(object->range)).text, object->range.start, ms_text_string(&value));
    ms_memory nothing = {.platform = platform};
    ms_memory_space unread = ms_memory_as_space(&nothing);
    MS_AUTO(ms_path_free) ms_path path = {object};
    ms_path_to_byte(&path, memory ? memory : &unread.space, address);
    ms_path_format(&field, &path);
    if (path.steps.count)
        line(out, object->type ? "field" : "offset", "%s", ms_text_string(&field));
    return whole.failed || field.failed || value.failed ? &ms_no_memory : NULL;
}

static void write_mapping(const question *q, const ms_mapping *mapping)
{
    if (!mapping) {
        line(q->out, "mapping",
             q->snapshot->mappings.count ? "none: it is not mapped"
                                         : "unknown: there is no memory map");
        return;
    }
    line(q->out, "mapping", "0x%" PRIx64 "..0x%" PRIx64 " %c%c%c %s%s", mapping->range.start,
         mapping->range.end, mapping->flags & MS_READABLE ? 'r' : '-',
         mapping->flags & MS_WRITABLE ? 'w' : '-', mapping->flags & MS_EXECUTABLE ? 'x' : '-',
         *mapping->name ? mapping->name : "anonymous",
         mapping->flags & MS_SHARED ? ", shared" : "");
}

static void write_area(const question *q, const ms_place *place)
{
    static const char *const parts[] = {[MS_AREA_TLS] = "thread-locals",
                                        [MS_AREA_THREAD_CONTROL] = "the C library's descriptor",
                                        [MS_AREA_RSEQ] = "the kernel's rseq area",
                                        [MS_AREA_STACK] = "live stack",
                                        [MS_AREA_DEAD_STACK] =
                                            "dead stack, below the stack pointer"};
    /* With no memory map, a module's span runs from flash to RAM over all that lies between. */
    if (place->module && (place->mapping || place->section))
        line(q->out, "module", "%s", place->module->module->path);
    if (place->module && place->section)
        line(q->out, "section", "%s+0x%" PRIx64, place->section->name,
             q->address - place->module->bias - place->section->range.start);
    if (place->thread)
        line(q->out, "thread", "%u (tid %" PRIu64 "), %s", place->thread->id.number,
             place->thread->id.tid, parts[place->area]);
    if (place->frame)
        line(q->out, "frame", "#%u %s", place->frame->number,
             place->frame->function ? place->frame->function : "(unknown function)");
    if (place->area == MS_AREA_DEBUGGER)
        line(q->out, "owner", "the debugger, for its expressions");
}

static void write_block(const question *q, const ms_blocks *blocks, const ms_block *block)
{
    uint64_t end;
    if (block)
        line(q->out, "block", "0x%" PRIx64 "+%" PRIu64 ", in %s that are %s", block->range.start,
             q->address - block->range.start, ms_size(ms_range_size(block->range)).text,
             ms_block_state_name(block));
    else if (ms_blocks_use(blocks, q->address, &end) == MS_BYTES_BOOKKEEPING)
        line(q->out, "block", "none: it is malloc's bookkeeping");
    else
        line(q->out, "block", "none that glibc's malloc is known to own");
}

static ms_error *write_heap(const question *q, ms_address_map *address_map, ms_work *work)
{
    MS_AUTO(ms_blocks_free) ms_blocks blocks = {0};
    MS_AUTO(ms_graph_drop) ms_graph *graph = NULL;
    MS_TRY(ms_blocks_read(&blocks, q->snapshot, NULL, work));
    MS_TRY(ms_graph_create(&blocks, address_map, &q->snapshot->objects, work, &graph));
    const ms_block *block = ms_blocks_find(&blocks, q->address);
    write_block(q, &blocks, block);

    ms_heap_owner owner = ms_graph_find(graph, q->address);
    ms_node_id claimants[] = {owner.node, owner.rival};
    for (size_t i = 0; i < MS_COUNT(claimants) && claimants[i]; i++) {
        MS_AUTO(ms_text_free) ms_text name = {0};
        ms_object object;
        ms_node node;
        MS_TRY(ms_graph_node(graph, claimants[i], &node));
        MS_TRY(ms_graph_object(graph, claimants[i], MS_PATH_SHORT, &name, &object));
        if (node.kind == MS_NODE_STORAGE || !ms_range_has(object.range, q->address))
            line(q->out, "owner", "%s", object.name);
        else
            MS_TRY(
                write_object(q->out, q->snapshot->host.platform, q->memory, &object, q->address));
    }
    MS_AUTO(ms_text_free) ms_text referrers = {0};
    if (block)
        MS_TRY(ms_graph_referrers(graph, block->range, REFERRER_LIMIT, &referrers));
    for (const char *at = ms_text_string(&referrers); *at;) {
        size_t length = strcspn(at, "\n");
        line(q->out, at == referrers.data ? "pointers" : "", "%.*s", (int)length, at);
        at += length + (at[length] != '\0');
    }
    return ms_text_check(&referrers);
}

ms_error *ms_write_address(ms_sink *out, const ms_snapshot *snapshot, ms_space *memory,
                           uint64_t address, ms_work *work)
{
    const question q = {out, snapshot, memory, address};
    MS_AUTO(ms_address_map_drop) ms_address_map *address_map = NULL;
    ms_place place;
    MS_TRY(ms_address_map_create(snapshot, &address_map));
    MS_TRY(ms_address_map_find(address_map, address, &place));
    ms_sink_format(out, "0x%" PRIx64 "\n", address);
    line(out, "space", MS_HOST_SPACE);
    write_mapping(&q, place.mapping);
    write_area(&q, &place);
    if (place.object.name)
        return write_object(out, snapshot->host.platform, memory, &place.object, address);
    bool has_heap = place.area == MS_AREA_HEAP && MS_FIND(&snapshot->host.extents, address);
    return has_heap ? write_heap(&q, address_map, work) : NULL;
}

ms_error *ms_write_device_address(ms_sink *out, const char *name, const ms_snapshot *snapshot,
                                  uint64_t address, bool *found)
{
    MS_EACH (object, &snapshot->objects) {
        if (!object->space || !object->name || !ms_range_has(object->range, address))
            continue;
        *found = true;
        ms_sink_format(out, "0x%" PRIx64 "\n", address);
        line(out, "space", "%s, as of snapshot %s", object->space, name);
        return write_object(out, snapshot->host.platform, NULL, object, address);
    }
    return NULL;
}
