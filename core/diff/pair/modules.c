/* Pairing modules: whole if they are the same build, and otherwise symbol by symbol. */
#include "core/diff/pair/internal.h"
#include "core/snapshot/namesakes.h"

typedef struct {
    ms_pairing *pairing;
    const ms_loaded_module *old, *new;
} module_pair;

static bool is_same_build(const ms_module *a, const ms_module *b)
{
    return a == b || (*a->build_id && strcmp(a->build_id, b->build_id) == 0);
}

static int compare_names(const ms_symbol *a, const ms_symbol *b)
{
    return a->kind != b->kind ? MS_ORDER(a->kind, b->kind) : strcmp(a->name, b->name);
}

static int compare_symbols(const void *a, const void *b)
{
    const ms_symbol *x = *(const ms_symbol *const *)a, *y = *(const ms_symbol *const *)b;
    int order = compare_names(x, y);
    if (!order)
        order = strcmp(x->file ? x->file : "", y->file ? y->file : "");
    return order ? order : ms_range_compare(x, y);
}

static ms_error *report_lone(const module_pair *m, ms_change_kind kind, const ms_symbol *symbol,
                             ms_detail detail)
{
    const ms_loaded_module *loaded = kind == MS_ADDED ? m->new : m->old;
    const ms_section *section = MS_FIND(&loaded->module->sections, symbol->range.start);
    if (symbol->kind != MS_SYMBOL_DATA || !section || !section->writable)
        return NULL;
    ms_object object = {ms_range_shift(symbol->range, loaded->bias), .name = symbol->name};
    MS_TRY(ms_module_symbol_type(loaded->module, symbol, &object.type));
    return ms_pair_lone(m->pairing, kind, object.range, &object, detail);
}

static const ms_tls_block *block_of(const ms_thread *thread, const ms_module *module)
{
    if (thread)
        MS_EACH (block, &thread->tls)
            if (block->module == module)
                return block;
    return NULL;
}

/* The ranges are offsets into each thread's block. */
static ms_error *pair_thread_locals(const module_pair *m, ms_range old, ms_range new)
{
    const ms_diff *diff = m->pairing->diff;
    MS_EACH (thread, &diff->new->threads) {
        const ms_tls_block *after = block_of(thread, m->new->module);
        const ms_tls_block *before =
            after ? block_of(ms_paired_thread(diff, thread), m->old->module) : NULL;
        if (before)
            MS_TRY(ms_pair_add(m->pairing, MS_PAIR_THREAD, ms_range_shift(old, before->range.start),
                               ms_range_shift(new, after->range.start), true));
    }
    return NULL;
}

static ms_error *pair_symbol(const module_pair *m, const ms_symbol *old, const ms_symbol *new)
{
    const ms_type *old_type = NULL, *new_type = NULL;
    if (new->kind != MS_SYMBOL_FUNCTION) {
        MS_TRY(ms_module_symbol_type(m->old->module, old, &old_type));
        MS_TRY(ms_module_symbol_type(m->new->module, new, &new_type));
        if (ms_range_size(old->range) != ms_range_size(new->range) ||
            (old_type && new_type && !ms_types_agree(old_type, new_type))) {
            MS_TRY(report_lone(m, MS_REMOVED, old, MS_DETAIL_OLD_LAYOUT));
            return report_lone(m, MS_ADDED, new, MS_DETAIL_NEW_LAYOUT);
        }
    }
    if (new->kind == MS_SYMBOL_TLS)
        return pair_thread_locals(m, old->range, new->range);
    return ms_pair_add(m->pairing, MS_PAIR_OBJECT, ms_range_shift(old->range, m->old->bias),
                       ms_range_shift(new->range, m->new->bias), new->kind == MS_SYMBOL_DATA);
}

/* A static pairs across a renamed file, but only if its name is unique on both sides. */
static bool is_unique(const ms_symbol_list *list, size_t i)
{
    return (!i || compare_names(list->items[i - 1], list->items[i])) &&
           (i + 1 == list->count || compare_names(list->items[i + 1], list->items[i]));
}

static int order_of(const ms_symbol_list *old, size_t i, const ms_symbol_list *new, size_t j)
{
    if (i == old->count || j == new->count)
        return i == old->count ? 1 : -1;
    const ms_symbol *x = old->items[i], *y = new->items[j];
    int order = compare_names(x, y);
    if (order || (is_unique(old, i) && is_unique(new, j)))
        return order;
    return strcmp(x->file ? x->file : "", y->file ? y->file : "");
}

static ms_error *pair_rebuilt(const module_pair *m)
{
    MS_AUTO(ms_array_free) ms_symbol_list old = {0}, new = {0};
    m->pairing->has_other_build = true;
    MS_TRY(ms_module_symbols(m->old->module, &old));
    MS_TRY(ms_module_symbols(m->new->module, &new));
    MS_SORT(&old, compare_symbols);
    MS_SORT(&new, compare_symbols);
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        MS_TRY(ms_work_poll(m->pairing->diff->work));
        int order = order_of(&old, i, &new, j);
        if (order < 0)
            MS_TRY(report_lone(m, MS_REMOVED, old.items[i++], MS_DETAIL_OLD_BUILD_ONLY));
        else if (order > 0)
            MS_TRY(report_lone(m, MS_ADDED, new.items[j++], MS_DETAIL_NEW_BUILD_ONLY));
        else
            MS_TRY(pair_symbol(m, old.items[i++], new.items[j++]));
    }
    return ms_diff_warn(
        m->pairing->diff, MS_WARNING_DIFFERENT_BUILDS,
        "%s is a different build: only variables with the same name and layout are compared",
        m->new->module->name);
}

static ms_error *pair_module(const module_pair *m)
{
    if (!is_same_build(m->old->module, m->new->module))
        return pair_rebuilt(m);
    ms_range block = {0, m->new->module->tls_size};
    MS_TRY(pair_thread_locals(m, block, block));
    MS_TRY(ms_pair_add(m->pairing, MS_PAIR_AREA, m->old->range, m->new->range, false));
    return ms_pair_add(m->pairing, MS_PAIR_OBJECT, m->old->range, m->new->range, true);
}

static ms_error *report_lone_modules(ms_pairing *pairing, ms_change_kind kind,
                                     const ms_snapshot *own, const ms_snapshot *other)
{
    MS_EACH (loaded, &own->modules) {
        if (ms_module_counterpart(own, loaded, other))
            continue;
        MS_EACH (section, &loaded->module->sections)
            if (section->writable &&
                (strcmp(section->name, ".data") == 0 || strcmp(section->name, ".bss") == 0))
                MS_TRY(ms_pair_lone(pairing, kind, ms_range_shift(section->range, loaded->bias),
                                    NULL, MS_DETAIL_UNPAIRED_MODULE));
    }
    return NULL;
}

ms_error *ms_pair_modules(ms_pairing *pairing)
{
    const ms_snapshot *old = pairing->diff->old, *new = pairing->diff->new;
    MS_EACH (loaded, &new->modules) {
        module_pair m = {pairing, ms_module_counterpart(new, loaded, old), loaded};
        if (m.old)
            MS_TRY(pair_module(&m));
    }
    MS_TRY(report_lone_modules(pairing, MS_REMOVED, old, new));
    return report_lone_modules(pairing, MS_ADDED, new, old);
}
