#include "core/snapshot/replaced.h"

#include "core/base/scope.h"
#include "core/elf/identity.h"

/* Some debuggers name no mapping, so the lack of a name is not enough. */
static bool is_surely_anonymous(const ms_mapping *mapping)
{
    return mapping->flags & MS_PRIVATE && ms_mapping_is_anonymous(mapping);
}

/* Names would not do: a file keeps its bytes when it is renamed. */
static bool are_unrelated(const ms_mapping *a, const ms_mapping *b)
{
    if (a->file.inode && b->file.inode)
        return !ms_file_ids_equal(a->file, b->file);
    return (*a->name == '/' && is_surely_anonymous(b)) ||
           (*b->name == '/' && is_surely_anonymous(a));
}

/* Not where `other` merely lacks the module's file. */
static bool is_gone(const ms_snapshot *own, const ms_loaded_module *loaded,
                    const ms_snapshot *other)
{
    bool has_rival = false;
    for (size_t i = MS_SEEK(&other->modules, loaded->range.start);
         i < other->modules.count && other->modules.items[i].range.start < loaded->range.end; i++) {
        const ms_loaded_module *there = &other->modules.items[i];
        if (there->bias == loaded->bias && ms_modules_are_one_build(there->module, loaded->module))
            return false;
        has_rival |= !there->is_jit && there->range.start == loaded->range.start;
    }
    const ms_mapping *was = MS_FIND(&own->mappings, loaded->range.start);
    const ms_mapping *is = MS_FIND(&other->mappings, loaded->range.start);
    if (has_rival || !was || *was->name != '/' || !other->mappings.count)
        return has_rival;
    return !is || are_unrelated(was, is) || is->range.start != was->range.start;
}

/* A module's .bss is anonymous memory, so its mappings alone would not show that. */
static ms_error *add_gone_modules(const ms_snapshot *own, const ms_snapshot *other, ms_ranges *out)
{
    MS_EACH (loaded, &own->modules)
        if (!loaded->is_jit && is_gone(own, loaded, other))
            MS_TRY(ms_ranges_add(out, loaded->range));
    return NULL;
}

/* Adds the common part of each two mappings that overlap, if they are unrelated or in `gone`. */
static ms_error *add_overlaps(const ms_mappings *old, const ms_mappings *new, const ms_ranges *gone,
                              ms_ranges *out)
{
    for (size_t i = 0, j = 0; i < old->count && j < new->count;) {
        const ms_mapping *a = &old->items[i], *b = &new->items[j];
        ms_range common = ms_range_clip(a->range, b->range);
        if (ms_range_size(common) && are_unrelated(a, b))
            MS_TRY(ms_ranges_add(out, common));
        for (size_t k = MS_SEEK(gone, common.start);
             ms_range_size(common) && k < gone->count && gone->items[k].start < common.end; k++)
            MS_TRY(ms_ranges_add(out, ms_range_clip(common, gone->items[k])));
        if (a->range.end <= b->range.end)
            i++;
        else
            j++;
    }
    return NULL;
}

ms_error *ms_find_replaced(const ms_snapshot *old, const ms_snapshot *new, ms_ranges *out)
{
    MS_AUTO(ms_array_free) ms_ranges gone = {0}, come = {0};
    MS_TRY(add_gone_modules(old, new, &gone));
    MS_TRY(add_gone_modules(new, old, &come));
    if (!old->mappings.count || !new->mappings.count)
        return ms_ranges_add_common(out, &gone, &come);
    MS_TRY(ms_ranges_unite(&gone, &come));
    return add_overlaps(&old->mappings, &new->mappings, &gone, out);
}
