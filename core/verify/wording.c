#include "core/verify/wording.h"

#include <inttypes.h>

enum {
    CHARACTERS_SHOWN = 16,
    BYTES_SHOWN = 8,
};

ms_error *ms_format_block_owner(ms_graph *graph, uint64_t start, ms_text *out)
{
    ms_heap_owner owner = ms_graph_find(graph, start);
    ms_node_id id = owner.via ? owner.via : owner.node;
    id = id ? id : ms_graph_find_dangling(graph, start);
    if (!id)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_node node;
    ms_object pointer;
    MS_TRY(ms_graph_node(graph, id, &node));
    if (node.kind == MS_NODE_ROOT || (id == owner.node && node.start < start))
        return NULL;
    MS_TRY(ms_graph_source(graph, id, MS_PATH_SHORT, &name, &pointer));
    ms_text_add(out, ms_text_string(&name));
    return ms_text_check(out);
}

ms_error *ms_format_named_block(ms_graph *graph, uint64_t start, ms_text *out)
{
    MS_AUTO(ms_text_free) ms_text owner = {0};
    MS_TRY(ms_format_block_owner(graph, start, &owner));
    ms_text_format(out, "0x%" PRIx64, start);
    if (owner.length)
        ms_text_format(out, " (%s)", owner.data);
    return ms_text_check(out);
}

void ms_format_sample(const ms_memory *memory, ms_range range, ms_text *out)
{
    uint8_t bytes[CHARACTERS_SHOWN];
    size_t size = ms_min(ms_range_size(range), sizeof bytes), text = 0;
    if (!ms_memory_read(memory, range.start, bytes, size)) {
        ms_text_add(out, "?");
        return;
    }
    for (size_t i = 0; i < size; i++)
        text += ms_is_text_byte(bytes[i]);
    uint64_t word = 0;
    bool is_pointer =
        ms_memory_read_pointer(memory, range.start, &word) && MS_FIND(&memory->extents, word);
    if (!is_pointer && size && 2 * text >= size) {
        ms_text_add(out, "\"");
        ms_text_add_escaped(out, bytes, size, true);
        ms_text_add(out, "\"");
    } else {
        size = ms_min(size, BYTES_SHOWN);
        ms_text_add_hex(out, bytes, size, ' ');
    }
    ms_text_add(out, size < ms_range_size(range) ? "..." : "");
}

void ms_format_header(const ms_damage *damage, const char *block, ms_text *out)
{
    bool is_behind = damage->range.start >= damage->block;
    ms_text_format(out, "%s %s", is_behind ? "check bytes behind" : "malloc header of", block);
}

bool ms_damage_is_size(const ms_blocks *blocks, const ms_damage *damage)
{
    return damage->range.end == damage->block &&
           ms_range_size(damage->range) == blocks->snapshot->host.platform.pointer_size;
}

ms_error *ms_describe_bad_free(const ms_adviser *adviser, const ms_blocks *blocks, ms_graph *graph,
                               const ms_damage *damage, ms_text *out, ms_advice *advice)
{
    if (damage->kind == MS_DAMAGE_DOUBLE_FREE) {
        ms_text_add(out, "block ");
        MS_TRY(ms_format_named_block(graph, damage->block, out));
        ms_text_add(out, " is on the free lists twice (double free?)");
        ms_range first = {damage->first_entry, damage->first_entry + ms_range_size(damage->range)};
        MS_TRY(ms_advise_blame(adviser, damage->range,
                               first.start ? "to see who freed it again" : "to see who freed it",
                               advice));
        if (first.start)
            MS_TRY(ms_advise_blame(adviser, first, "to see who freed it first", advice));
        return ms_advise_find(adviser, damage->block, "to see what still points at it", advice);
    }
    const ms_block *block = ms_blocks_find(blocks, damage->block);
    ms_text_format(out, "a free list leads to 0x%" PRIx64 ", which is %s", damage->block,
                   !block                                ? "in no block"
                   : block->range.start == damage->block ? "a block of another size"
                                                         : "not the start of a block");
    ms_text_add(out, "; a wrong pointer was freed, or a free block was written to");
    return ms_advise_blame(adviser, damage->range, "to see who put it there", advice);
}

static void format_collider(const ms_collider *object, ms_text *out)
{
    const char *type = object->type->size == 1 ? "text" : object->type->name;
    ms_text_format(out, "%s (%s at 0x%" PRIx64 ")", object->name, type, object->range.start);
}

ms_error *ms_describe_collision(const ms_adviser *adviser, const ms_collision *collision,
                                bool is_certain, ms_text *out, ms_advice *advice)
{
    const ms_collider *first = &collision->first;
    ms_range shared = ms_collision_shared(collision);
    format_collider(first, out);
    ms_text_add(out, " overlaps ");
    format_collider(&collision->second, out);
    ms_text_format(out, "; the first has room for %s of its %s bytes",
                   ms_count(shared.start - first->range.start).text,
                   ms_count(ms_range_size(first->range)).text);
    if (collision->field)
        ms_text_format(out, ", and none for %s", collision->field);
    ms_text_add(out, is_certain
                         ? "; was its allocation too short?"
                         : "; its allocation was too short, or one of the pointers is stale");
    /* The first may have been allocated at any time, and is written to right afterwards. */
    ms_adviser from_start = {adviser->arena, adviser->damaged};
    MS_TRY(ms_advise_blame(adviser, shared, "to see the writers of both", advice));
    return ms_advise_blame(&from_start, first->range, "to see who set the first up", advice);
}
