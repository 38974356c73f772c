#include "core/report/where.h"

#include <inttypes.h>

#include "core/report/matches.h"
#include "core/value/locate.h"
#include "core/value/preview.h"

enum {
    VALUE_WIDTH = 60,
};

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

static void write_mapping(ms_sink *out, const ms_address_info *info)
{
    const ms_mapping *mapping = info->place.mapping;
    if (!mapping) {
        line(out, "mapping",
             info->snapshot->mappings.count ? "none: it is not mapped"
                                            : "unknown: there is no memory map");
        return;
    }
    line(out, "mapping", "0x%" PRIx64 "..0x%" PRIx64 " %c%c%c %s%s", mapping->range.start,
         mapping->range.end, mapping->flags & MS_READABLE ? 'r' : '-',
         mapping->flags & MS_WRITABLE ? 'w' : '-', mapping->flags & MS_EXECUTABLE ? 'x' : '-',
         *mapping->name ? mapping->name : "anonymous",
         mapping->flags & MS_SHARED ? ", shared" : "");
}

static void write_area(ms_sink *out, const ms_address_info *info)
{
    const ms_place *place = &info->place;
    static const char *const parts[] = {[MS_AREA_TLS] = "thread-locals",
                                        [MS_AREA_THREAD_CONTROL] = "the C library's descriptor",
                                        [MS_AREA_RSEQ] = "the kernel's rseq area",
                                        [MS_AREA_STACK] = "live stack",
                                        [MS_AREA_DEAD_STACK] =
                                            "dead stack, below the stack pointer"};
    /* With no memory map, a module's span runs from flash to RAM over all that lies between. */
    if (place->module && (place->mapping || place->section))
        line(out, "module", "%s", place->module->module->path);
    if (place->module && place->section)
        line(out, "section", "%s+0x%" PRIx64, place->section->name,
             info->address - place->module->bias - place->section->range.start);
    if (place->thread)
        line(out, "thread", "%u (tid %" PRIu64 "), %s", place->thread->id.number,
             place->thread->id.tid, parts[place->area]);
    if (place->frame)
        line(out, "frame", "#%u %s", place->frame->number,
             place->frame->function ? place->frame->function : "(unknown function)");
    if (place->area == MS_AREA_DEBUGGER)
        line(out, "owner", "the debugger, for its expressions");
}

static void write_block(ms_sink *out, const ms_address_info *info)
{
    const ms_block *block = info->block;
    if (block)
        line(out, "block", "0x%" PRIx64 "+%" PRIu64 ", in %s that are %s", block->range.start,
             info->address - block->range.start, ms_size(ms_range_size(block->range)).text,
             ms_block_state_name(block));
    else if (info->use == MS_BYTES_BOOKKEEPING)
        line(out, "block", "none: it is malloc's bookkeeping");
    else
        line(out, "block", "none that %s is known to own", info->allocator->name);
}

/* Leftovers are only counted: every block that was ever used has some. */
static ms_error *write_words(ms_sink *out, ms_address_info *info)
{
    MS_AUTO(ms_match_name_free) ms_match_name name = {0};
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_match_summary rest = info->words;
    const char *label = "words";
    MS_EACH (match, &info->words.first) {
        if (match->kind >= MS_MATCH_FREE)
            break;
        MS_TRY(ms_search_name(&info->search, match, &name));
        ms_text_truncate(&text, 0);
        if (name.label.length)
            ms_text_format(&text, "%s%s, ", name.label.data, name.is_guess ? " (a guess)" : "");
        ms_format_match_place(&text, match, &name);
        if (match->kind != MS_MATCH_REGISTER)
            ms_text_format(&text, ", at 0x%" PRIx64, match->range.start);
        if (match->count > 1)
            ms_text_format(&text, " (and %s more there)", ms_count(match->count - 1).text);
        line(out, label, "%s", ms_text_string(&text));
        label = "";
        rest.counts[match->kind] -= match->count;
    }
    ms_text_truncate(&text, 0);
    ms_format_match_counts(&text, &rest);
    if (text.length)
        line(out, label, "%s %s", *label ? "only" : "and", text.data);
    return ms_text_check(&text);
}

ms_error *ms_write_address(ms_sink *out, ms_address_info *info, ms_space *memory)
{
    ms_sink_format(out, "0x%" PRIx64 "\n", info->address);
    line(out, "space", MS_HOST_SPACE);
    write_mapping(out, info);
    write_area(out, info);
    if (info->is_on_heap)
        write_block(out, info);
    for (size_t i = 0; i < info->owner_count; i++) {
        const ms_object *object = &info->owners[i].object;
        if (info->owners[i].is_storage)
            line(out, "owner", "%s", object->name);
        else
            MS_TRY(write_object(out, info->snapshot->host.platform, memory, object, info->address));
        if (info->owners[i].is_guess)
            line(out, "note", "that name is a guess: %s",
                 info->owner_count > 1 ? "two types point here"
                                       : "no length or type says that it reaches this far");
    }
    for (const char *at = ms_text_string(&info->referrers); *at;) {
        size_t length = strcspn(at, "\n");
        line(out, at == info->referrers.data ? "pointers" : "", "%.*s", (int)length, at);
        at += length + (at[length] != '\0');
    }
    return write_words(out, info);
}

ms_error *ms_write_device_address(ms_sink *out, ms_named_snapshot holder, const ms_object *buffer,
                                  uint64_t address)
{
    ms_sink_format(out, "0x%" PRIx64 "\n", address);
    line(out, "space", "%s, as of snapshot %s", buffer->space, holder.name);
    return write_object(out, holder.snapshot->host.platform, NULL, buffer, address);
}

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

static void write_symbol(ms_sink *out, ms_space *memory, const ms_name_site *found)
{
    static const char *const kinds[] = {[MS_SYMBOL_DATA] = "variable",
                                        [MS_SYMBOL_FUNCTION] = "function",
                                        [MS_SYMBOL_TLS] = "thread-local"};
    const ms_symbol *symbol = found->symbol;
    ms_sink_format(out, ": %s", kinds[symbol->kind]);
    if (symbol->kind != MS_SYMBOL_TLS)
        ms_sink_format(out, " at 0x%" PRIx64, found->address);
    if (symbol->file) {
        ms_sink_add(out, ", static in ");
        ms_sink_add_name(out, symbol->file);
    } else if (!found->module->is_jit && !symbol->is_exported) {
        ms_sink_add(out, ", private to it");
    }
    if (found->type)
        write_typed(out, symbol->kind == MS_SYMBOL_DATA ? memory : NULL, found->type,
                    found->address);
}

static void write_site(ms_sink *out, ms_space *memory, const ms_name_site *found)
{
    if (found->module)
        begin_line(out, found->module->module->name,
                   found->kind == MS_SITE_IMPORT ? "only used by" : "defined by");
    else
        begin_line(out, found->frame->function ? found->frame->function : "the selected frame",
                   "in scope in");
    switch (found->kind) {
    case MS_SITE_LOCAL:
        ms_sink_format(out, ": at 0x%" PRIx64, found->address);
        write_typed(out, memory, found->type, found->address);
        break;
    case MS_SITE_IN_REGISTER:
        ms_sink_add(out, ": in a register");
        break;
    case MS_SITE_OPTIMISED_OUT:
        ms_sink_add(out, ": optimised out");
        break;
    case MS_SITE_SYMBOL:
        write_symbol(out, memory, found);
        break;
    case MS_SITE_UNPLACED:
        ms_sink_add(out, ": " MS_UNPLACED_REASON);
        break;
    case MS_SITE_IMPORT:
        break;
    }
    ms_sink_add(out, "\n");
}

void ms_write_name_sites(ms_sink *out, const ms_name_sites *sites, const ms_snapshot *layout,
                         ms_space *memory)
{
    bool is_defined = false;
    MS_EACH (found, sites) {
        write_site(out, memory, found);
        is_defined |= found->kind != MS_SITE_IMPORT;
    }
    if (is_defined)
        return;
    ms_sink_format(out, "  not defined by any of its %zu module%s\n", layout->modules.count,
                   ms_plural(layout->modules.count));
    if (ms_snapshot_has_jit(layout))
        ms_sink_add(out, "  (if it is a JIT variable: " MS_UNMATERIALISED_REASON ")\n");
}
