#include "core/footprint/footprint.h"

#include <string.h>

#include "core/base/scope.h"

#define TOTAL_LIMIT (UINT64_C(1) << 56)

void ms_footprint_free(ms_footprint *footprint)
{
    HASH_CLEAR(hh, footprint->units);
    ms_array_free(&footprint->shares);
    ms_array_free(&footprint->notes);
    ms_arena_free(&footprint->arena);
}

static const char *keep_printable(ms_footprint *footprint, const char *name)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    ms_text_add_name(&text, name);
    return text.failed ? NULL : ms_arena_string(&footprint->arena, ms_text_string(&text));
}

ms_error *ms_footprint_unit(ms_footprint *footprint, const char *path, bool is_label,
                            ms_size_unit **out)
{
    MS_AUTO(ms_text_free) ms_text key = {0};
    ms_text_add_name(&key, path);
    MS_TRY(ms_text_check(&key));
    HASH_FIND(hh, footprint->units, ms_text_string(&key), key.length, *out);
    if (*out)
        return NULL;
    ms_size_unit *unit = ms_arena_alloc(&footprint->arena, sizeof *unit + key.length + 1);
    if (!unit)
        return &ms_no_memory;
    unit->path = memcpy(unit + 1, ms_text_string(&key), key.length);
    unit->is_label = is_label;
    HASH_ADD_KEYPTR(hh, footprint->units, unit->path, key.length, unit);
    *out = unit;
    return ms_hash_check(&unit->hh);
}

ms_error *ms_footprint_add(ms_footprint *footprint, ms_size_unit *unit, const char *symbol,
                           const uint64_t *bytes)
{
    for (ms_measure kind = MS_TEXT; kind <= MS_BSS; kind++) {
        if (bytes[kind] > TOTAL_LIMIT - footprint->total)
            return ms_fail("its sizes add up to more than 64 PiB, so it must be damaged");
        footprint->total += bytes[kind];
    }
    for (unsigned i = 0; i < MS_MEASURE_COUNT; i++)
        unit->bytes[i] += bytes[i];
    if (!footprint->wants_symbols || !symbol || !*symbol)
        return NULL;
    ms_share share = {unit, keep_printable(footprint, symbol)};
    memcpy(share.bytes, bytes, sizeof share.bytes);
    return share.symbol ? MS_APPEND(&footprint->shares, share) : &ms_no_memory;
}

ms_error *ms_footprint_note(ms_footprint *footprint, const char *format, ...)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    va_list args;
    va_start(args, format);
    ms_text_vformat(&text, format, args);
    va_end(args);
    const char *note = text.failed ? NULL : keep_printable(footprint, ms_text_string(&text));
    return note ? MS_APPEND(&footprint->notes, note) : &ms_no_memory;
}

static bool takes_ram(const ms_placement *section)
{
    return section->kind != MS_TEXT && !section->is_template;
}

ms_error *ms_footprint_place(ms_footprint *footprint, const ms_placement *section,
                             const ms_ranges *taken, ms_range range, ms_size_unit *unit,
                             const char *symbol)
{
    uint64_t bytes[MS_MEASURE_COUNT] = {0}, size = ms_range_size(range);
    bytes[section->kind] = size;
    if (takes_ram(section))
        bytes[MS_OVERLAID] = ms_ranges_common_size(taken, range);
    else if (section->kind == MS_TEXT && section->is_unloaded)
        bytes[MS_UNLOADED] = size;
    else if (section->kind == MS_TEXT && section->is_copied)
        bytes[MS_COPIED] = size;
    return size ? ms_footprint_add(footprint, unit, symbol, bytes) : NULL;
}

ms_error *ms_placement_take(const ms_placement *section, ms_ranges *taken)
{
    return takes_ram(section) ? ms_ranges_add(taken, section->range) : NULL;
}
