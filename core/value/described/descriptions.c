/* The descriptions that are loaded, and which of them apply where. */
#include <xxhash.h>

#include "core/base/hash.h"
#include "core/base/swallowed.h"
#include "core/value/described/binding.h"

typedef MS_ARRAY(ms_description *) description_array;

typedef struct {
    const ms_type_scope *scope;
    ms_binding *bindings;
    UT_hash_handle hh;
} bound_scope;

typedef struct {
    description_array loaded;  /* in the order in which their rules are tried */
    description_array retired; /* types that they made may still be in use */
    bound_scope *scopes;
} description_set;

static void free_set(void *state)
{
    description_set *set = state;
    HASH_CLEAR(hh, set->scopes);
    MS_EACH (description, &set->loaded)
        ms_description_free(*description);
    MS_EACH (description, &set->retired)
        ms_description_free(*description);
    ms_array_free(&set->loaded);
    ms_array_free(&set->retired);
    free(set);
}

static ms_error *add_shipped(description_set *set)
{
    for (const ms_description_source *source = ms_shipped_descriptions(); source->name; source++) {
        ms_description_source sized = *source;
        sized.size = strlen(source->text);
        MS_TRY(MS_RESERVE(&set->loaded, set->loaded.count + 1));
        MS_TRY(ms_description_parse(&sized, &set->loaded.items[set->loaded.count]));
        set->loaded.count++;
    }
    return NULL;
}

static ms_error *find_set(ms_types *types, description_set **out)
{
    ms_types_extension *extension = ms_types_extension_of(types);
    if ((*out = extension->state))
        return NULL;
    description_set *set = calloc(1, sizeof *set);
    if (!set)
        return &ms_no_memory;
    ms_error *error = add_shipped(set);
    if (error) {
        free_set(set);
        return error;
    }
    *extension = (ms_types_extension){*out = set, free_set};
    return NULL;
}

static ms_error *bind_scope(ms_types *types, const ms_type_scope *scope, bound_scope **out)
{
    description_set *set;
    MS_TRY(find_set(types, &set));
    HASH_FIND_PTR(set->scopes, &scope, *out);
    if (*out)
        return NULL;
    bound_scope *added = ms_arena_alloc(ms_types_arena(types), sizeof *added);
    if (!added)
        return &ms_no_memory;
    added->scope = scope;
    uint64_t swallowed_errors = ms_swallowed_count();
    ms_binding **last = &added->bindings;
    MS_EACH (description, &set->loaded) {
        MS_TRY(ms_binding_create(*description, types, scope, last));
        last = *last ? &(*last)->next : last;
    }
    *out = added;
    if (ms_swallowed_count() != swallowed_errors)
        return NULL;
    HASH_ADD_PTR(set->scopes, scope, added);
    return ms_hash_check(&added->hh);
}

ms_binding *ms_bindings_of(ms_types *types, const ms_type_scope *scope)
{
    bound_scope *bound = NULL;
    if (scope)
        ms_swallowed_note_error(bind_scope(types, scope, &bound));
    return bound ? bound->bindings : NULL;
}

static void start_afresh(ms_types *types, description_set *set)
{
    HASH_CLEAR(hh, set->scopes);
    ms_types_forget_value_types(types);
}

/* `retired` must have room. */
static void retire(description_set *set, ms_description **place)
{
    set->retired.items[set->retired.count++] = *place;
    memmove(place, place + 1,
            (size_t)(set->loaded.items + --set->loaded.count - place) * sizeof(ms_description *));
}

static bool is_from(const ms_description *description, const ms_description_source *source)
{
    return strcmp(description->source.file, source->file ? source->file : source->name) == 0 &&
           description->source.scope == source->scope;
}

static ms_description **find_namesake(const description_set *set,
                                      const ms_description_source *source)
{
    MS_EACH (description, &set->loaded)
        if (is_from(*description, source))
            return description;
    return NULL;
}

/* A file beside the program is offered again and again, and yields to the user's own choice. */
static bool is_superfluous(const description_set *set, const ms_description_source *source)
{
    ms_description **loaded = find_namesake(set, source);
    if (source->kind != MS_DESCRIPTION_BESIDE_PROGRAM)
        return false;
    if (loaded && (*loaded)->source.kind == MS_DESCRIPTION_GIVEN)
        return true;
    const ms_description *latest = loaded ? *loaded : NULL;
    MS_EACH (retired, &set->retired)
        if (!loaded && is_from(*retired, source) && (*retired)->source.kind == source->kind)
            latest = *retired;
    return latest && latest->digest == XXH3_64bits(source->text, source->size);
}

static ms_error *make_room(ms_types *types, description_set **out)
{
    MS_TRY(find_set(types, out));
    MS_TRY(MS_RESERVE(&(*out)->retired, (*out)->retired.count + 1));
    return MS_RESERVE(&(*out)->loaded, (*out)->loaded.count + 1);
}

/* Of one kind, the user's latest comes first, and a file's keep their order. */
static void insert(ms_types *types, description_set *set, ms_description *description)
{
    ms_description_kind kind = description->source.kind;
    ms_description **place = find_namesake(set, &description->source);
    if (place)
        retire(set, place);
    size_t index = set->loaded.count++;
    for (; index &&
           set->loaded.items[index - 1]->source.kind >= kind + (kind == MS_DESCRIPTION_CARRIED);
         index--)
        set->loaded.items[index] = set->loaded.items[index - 1];
    set->loaded.items[index] = description;
    start_afresh(types, set);
}

ms_error *ms_descriptions_add(ms_types *types, const ms_description_source *source,
                              const ms_snapshot *program, ms_text *remarks)
{
    description_set *set;
    ms_description *description;
    MS_TRY(make_room(types, &set));
    MS_TRY(ms_description_parse(source, &description));
    /* The check makes types that refer to it. */
    set->retired.items[set->retired.count++] = description;
    ms_error *misfit = NULL;
    ms_error *error = program ? ms_description_check(description, program, remarks, &misfit) : NULL;
    if (error)
        ms_error_free(misfit);
    MS_TRY(error ? error : misfit);
    set->retired.count--;
    insert(types, set, description);
    return NULL;
}

ms_error *ms_descriptions_offer(ms_types *types, const ms_description_source *source)
{
    description_set *set;
    ms_description *description;
    MS_TRY(make_room(types, &set));
    if (is_superfluous(set, source))
        return NULL;
    MS_TRY(ms_description_parse_or_keep_problem(source, &description));
    insert(types, set, description);
    return NULL;
}

static bool is_called(const ms_description *description, const char *name)
{
    const char *own = ms_base_name(description->source.name);
    return strcmp(description->source.name, name) == 0 || strcmp(own, ms_base_name(name)) == 0 ||
           (ms_starts_with(own, name) && strcmp(own + strlen(name), MS_DESCRIPTION_SUFFIX) == 0);
}

ms_error *ms_descriptions_remove(ms_types *types, const char *name)
{
    description_set *set;
    MS_TRY(find_set(types, &set));
    MS_TRY(MS_RESERVE(&set->retired, set->retired.count + 1));
    MS_EACH (description, &set->loaded) {
        if (!is_called(*description, name))
            continue;
        retire(set, description);
        start_afresh(types, set);
        return NULL;
    }
    return ms_fail("no description is named '%s'; 'memsnap describe' lists them", name);
}

static ms_error *list_one(ms_description *description, const ms_snapshot *program, ms_text *out)
{
    static const char *const origins[] = {"", ", found beside the program",
                                          ", from a snapshot file", ", shipped"};
    ms_binding *binding = NULL;
    ms_error *misfit = NULL;
    size_t count = description->rules.count;
    if (program)
        MS_TRY(ms_binding_for_program(description, program, &binding));
    ms_text_add_name(out, description->source.name);
    ms_text_format(out, "  %s rule%s%s%s\n", ms_count(count).text, ms_plural(count),
                   origins[description->source.kind],
                   !program  ? ""
                   : binding ? "; in use"
                             : "; not for this program");
    if (description->is_unreadable)
        misfit = ms_fail("%s", description->problem);
    ms_error *error = binding ? ms_description_check(description, program, out, &misfit) : NULL;
    if (misfit) {
        ms_text_add(out, "  ");
        ms_text_add_name(out, misfit->message);
        ms_text_add(out, "\n");
    }
    ms_error_free(misfit);
    return error;
}

ms_error *ms_descriptions_list(ms_types *types, const ms_snapshot *program, ms_text *out)
{
    description_set *set;
    MS_TRY(find_set(types, &set));
    MS_EACH (description, &set->loaded)
        MS_TRY(list_one(*description, program, out));
    return ms_text_check(out);
}

ms_error *ms_descriptions_for(const ms_snapshot *snapshot, ms_description_list *out)
{
    description_set *set;
    MS_TRY(find_set(ms_module_set_types(snapshot->module_set), &set));
    MS_EACH (description, &set->loaded)
        if (ms_description_home(*description, snapshot))
            MS_TRY(MS_APPEND(out, *description));
    return NULL;
}

const ms_description_source *ms_description_origin(const ms_description *description)
{
    return &description->source;
}

static bool has_clause(const ms_description *description, ms_clause clause)
{
    MS_EACH (rule, &description->rules)
        if ((*rule)->clause == clause)
            return true;
    return false;
}

bool ms_description_has_pools(const ms_description *description)
{
    return has_clause(description, MS_CLAUSE_POOL);
}

ms_noise ms_description_most_noise(const ms_description *description)
{
    if (ms_description_has_pools(description) || has_clause(description, MS_CLAUSE_FREE))
        return MS_NOISE_BOOKKEEPING;
    if (!has_clause(description, MS_CLAUSE_NOISE))
        return MS_NOISE_NONE;
    return description->source.kind == MS_DESCRIPTION_SHIPPED ? MS_NOISE_FOLDED : MS_NOISE_HIDDEN;
}
