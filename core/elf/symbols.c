/* Symbol table entries merged into definitions, and finding those by address and by name. */
#include "core/elf/dwarf/dwarf.h"
#include "core/elf/source_names.h"

static bool is_tls(ms_symbol_kind kind)
{
    return kind == MS_SYMBOL_TLS;
}

static size_t leading_underscores(const char *name)
{
    return ms_starts_with(name, "_Z") ? 0 : strspn(name, "_");
}

static int compare_places(const ms_elf_entry *a, const ms_elf_entry *b)
{
    int order = MS_ORDER(is_tls(a->kind), is_tls(b->kind));
    return order ? order : ms_range_compare(a, b);
}

/* Aliases come together, led by the one that a programmer would know: `environ`, not `__environ`.
 */
static int compare_entries(const void *left, const void *right)
{
    const ms_elf_entry *a = left, *b = right;
    int order = compare_places(a, b);
    if (!order)
        order = MS_ORDER(b->is_global, a->is_global);
    if (!order)
        order = MS_ORDER(leading_underscores(a->name), leading_underscores(b->name));
    if (!order)
        order = MS_ORDER(a->is_old_version, b->is_old_version);
    if (!order)
        order = MS_ORDER(strlen(a->name), strlen(b->name));
    return order ? order : strcmp(a->name, b->name);
}

static int compare_definitions(const void *a, const void *b)
{
    return ms_range_compare(*(ms_definition *const *)a, *(ms_definition *const *)b);
}

typedef struct {
    ms_symbol_spans *spans;
    MS_ARRAY(ms_definition *) open; /* those that have started, the innermost last */
    uint64_t reached;
} sweep;

static void free_sweep(sweep *s)
{
    ms_array_free(&s->open);
}

static ms_error *sweep_to(sweep *s, uint64_t address)
{
    while (s->open.count && s->reached < address) {
        ms_definition *inner = s->open.items[s->open.count - 1];
        uint64_t end = ms_min(inner->symbol.range.end, address);
        if (end > s->reached) {
            MS_TRY(MS_APPEND(s->spans, (ms_symbol_span){{s->reached, end}, inner}));
            s->reached = end;
        }
        if (inner->symbol.range.end <= address)
            s->open.count--;
    }
    s->reached = address;
    return NULL;
}

static ms_error *build_spans(ms_module_contents *contents, bool tls)
{
    MS_AUTO(free_sweep) sweep s = {.spans = tls ? &contents->tls_spans : &contents->spans};
    s.spans->count = 0;
    MS_EACH (definition, &contents->definitions) {
        if (is_tls((*definition)->symbol.kind) != tls)
            continue;
        MS_TRY(sweep_to(&s, (*definition)->symbol.range.start));
        MS_TRY(MS_APPEND(&s.open, *definition));
    }
    return sweep_to(&s, UINT64_MAX);
}

ms_error *ms_elf_build_spans(ms_module_contents *contents)
{
    MS_SORT(&contents->definitions, compare_definitions);
    MS_TRY(build_spans(contents, false));
    return build_spans(contents, true);
}

ms_error *ms_elf_load_definitions(ms_module *module)
{
    ms_module_contents *contents = module->contents;
    if (contents->tried.definitions)
        return NULL;
    contents->tried.definitions = true;
    MS_TRY(ms_elf_load_entries(module));
    MS_SORT(&contents->entries, compare_entries);
    ms_definition *current = NULL;
    MS_EACH (entry, &contents->entries) {
        if (!ms_range_size(entry->range))
            continue;
        if (!current || compare_places(current->aliases, entry) != 0) {
            if (!(current = ms_arena_alloc(&contents->arena, sizeof *current)))
                return &ms_no_memory;
            current->symbol = (ms_symbol){.range = entry->range,
                                          .file = entry->file,
                                          .kind = entry->kind,
                                          .is_exported = entry->is_global};
            current->aliases = entry;
            MS_TRY(MS_APPEND(&contents->definitions, current));
        }
        current->alias_count++;
        entry->definition = current;
    }
    return ms_elf_build_spans(contents);
}

ms_error *ms_elf_name_definition(ms_module_contents *contents, ms_definition *definition)
{
    if (definition->symbol.name)
        return NULL;
    MS_AUTO(ms_text_free) ms_text name = {0};
    ms_format_symbol(&name, definition->aliases->name);
    return ms_keep_text(&contents->arena, &name, &definition->symbol.name);
}

ms_definition *ms_elf_definition_of(ms_module_contents *contents, Dwarf_Die *die, uint64_t address,
                                    bool tls)
{
    ms_elf_entry *entries = contents->entries.items;
    const ms_elf_entry first = {.range = {address, UINT64_MAX},
                                .kind = tls ? MS_SYMBOL_TLS : MS_SYMBOL_DATA};
    size_t low = 0;
    for (size_t high = contents->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_places(&entries[middle], &first) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < contents->entries.count && entries[low].range.start == address; low++) {
        if (entries[low].definition && is_tls(entries[low].kind) == tls &&
            ms_die_has_symbol(die, entries[low].name))
            return entries[low].definition;
    }
    return NULL;
}

static ms_definition *find_span(const ms_symbol_spans *spans, uint64_t address, ms_range *holds)
{
    size_t next = MS_SEEK(spans, address);
    if (next < spans->count && ms_range_has(spans->items[next].range, address)) {
        *holds = spans->items[next].range;
        return spans->items[next].definition;
    }
    *holds = (ms_range){next ? spans->items[next - 1].range.end : 0,
                        next < spans->count ? spans->items[next].range.start : UINT64_MAX};
    return NULL;
}

ms_error *ms_module_symbol_at(ms_module *module, uint64_t address, bool tls, const ms_symbol **out,
                              ms_range *holds)
{
    ms_module_contents *contents = module->contents;
    const ms_symbol_spans *spans = tls ? &contents->tls_spans : &contents->spans;
    ms_range unused;
    holds = holds ? holds : &unused;
    *out = NULL;
    MS_TRY(ms_elf_load_definitions(module));
    ms_definition *found = find_span(spans, address, holds);
    if (!contents->tried.variables && (!found || found->symbol.kind != MS_SYMBOL_FUNCTION)) {
        MS_TRY(ms_elf_load_variables(module));
        found = find_span(spans, address, holds);
    }
    if (found) {
        MS_TRY(ms_elf_name_definition(contents, found));
        *out = &found->symbol;
    }
    return NULL;
}

ms_error *ms_module_symbols(ms_module *module, ms_symbol_list *out)
{
    MS_TRY(ms_elf_load_variables(module));
    MS_EACH (definition, &module->contents->definitions) {
        MS_TRY(ms_elf_name_definition(module->contents, *definition));
        MS_TRY(MS_APPEND(out, &(*definition)->symbol));
    }
    return NULL;
}

typedef struct {
    const char *name;
    char *identifier; /* the part of `name` that a linkage name must contain */
    ms_text scratch;
    bool uses_index;
    ms_definitions indexed;
    bool has_candidate, has_data_candidate;
} query;

static void free_query(query *q)
{
    free(q->identifier);
    ms_text_free(&q->scratch);
    ms_array_free(&q->indexed);
}

static bool has_source_name(query *q, const ms_elf_entry *entry)
{
    if (strcmp(entry->name, q->name) == 0)
        return true;
    ms_text_truncate(&q->scratch, 0);
    ms_format_symbol(&q->scratch, entry->name);
    return strcmp(ms_text_string(&q->scratch), q->name) == 0;
}

/* Only DWARF can tell whether "calls.0" is "tick::calls", or "point.1" is "point.y". */
static bool is_candidate(query *q, const ms_elf_entry *entry)
{
    if (!ms_range_size(entry->range) || !strstr(entry->name, q->identifier))
        return false;
    return has_source_name(q, entry) ||
           (entry->kind != MS_SYMBOL_FUNCTION && strcmp(q->identifier, q->name) != 0 &&
            (ms_symbol_mentions(entry->name, q->identifier) || strchr(entry->name, ':')));
}

/* "tick::calls" also finds its namesake "tick::calls#2". */
static bool is_named(const ms_definition *definition, const char *name)
{
    const char *own = definition->symbol.name;
    return own && ms_starts_with(own, name) && (!own[strlen(name)] || own[strlen(name)] == '#');
}

static char *find_identifier(const char *name)
{
    const char *last = ms_unqualified(name), *space = strrchr(last, ' ');
    if (ms_starts_with(last, "operator"))
        return strdup("_Z");
    if (space && !memchr(last, '<', (size_t)(space - last)))
        last = space + 1; /* "vtable for X" */
    last += *last == '~';
    return strndup(last, strcspn(last, "<.[#"));
}

static void consider(query *q, const ms_elf_entry *entries, size_t count)
{
    for (size_t i = 0; i < count && !q->has_data_candidate; i++) {
        if (is_candidate(q, &entries[i])) {
            q->has_candidate = true;
            q->has_data_candidate = entries[i].kind != MS_SYMBOL_FUNCTION;
        }
    }
}

static ms_error *find_candidates(ms_module *module, query *q)
{
    if (!q->uses_index) {
        MS_TRY(ms_elf_load_entries(module));
        consider(q, module->contents->entries.items, module->contents->entries.count);
        return NULL;
    }
    MS_TRY(ms_elf_definitions_with(module, q->identifier, &q->indexed));
    MS_EACH (definition, &q->indexed)
        consider(q, (*definition)->aliases, (*definition)->alias_count);
    return NULL;
}

ms_error *ms_module_lookup(ms_module *module, const char *name, ms_symbol_list *out)
{
    ms_module_contents *contents = module->contents;
    MS_AUTO(free_query) query q = {.name = name, .identifier = find_identifier(name)};
    if (!q.identifier)
        return &ms_no_memory;
    q.uses_index = ms_elf_wants_index(contents, q.identifier);
    MS_TRY(find_candidates(module, &q));
    if (!q.has_candidate)
        return ms_text_check(&q.scratch);
    MS_TRY(q.has_data_candidate ? ms_elf_load_variables(module) : ms_elf_load_definitions(module));
    if (q.uses_index)
        MS_TRY(ms_elf_definitions_with(module, q.identifier, &q.indexed));

    MS_EACH (each, q.uses_index ? &q.indexed : &contents->definitions) {
        ms_definition *definition = *each;
        bool matches = is_named(definition, name);
        for (size_t i = 0; i < definition->alias_count && !matches; i++) {
            const ms_elf_entry *alias = &definition->aliases[i];
            matches = strstr(alias->name, q.identifier) && has_source_name(&q, alias);
        }
        if (matches) {
            MS_TRY(ms_elf_name_definition(contents, definition));
            MS_TRY(MS_APPEND(out, &definition->symbol));
        }
    }
    return ms_text_check(&q.scratch);
}
