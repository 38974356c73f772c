#include "core/types/path.h"

#include <inttypes.h>

static void keep(ms_path *path, ms_step step)
{
    ms_error *error = MS_APPEND(&path->steps, step);
    path->failed |= error != NULL;
    ms_error_free(error);
}

void ms_path_push(ms_path *path, ms_step step)
{
    if (step.kind == MS_STEP_INDEX && !path->steps.count && path->root)
        step.number += path->root->first_index;
    if (step.kind > MS_STEP_INLINE)
        keep(path, step);
}

void ms_path_append(ms_path *path, const ms_path *more)
{
    path->failed |= more->failed;
    MS_EACH (step, &more->steps)
        keep(path, *step);
}

void ms_path_generalise(ms_path *path)
{
    MS_EACH (step, &path->steps)
        if (step->kind == MS_STEP_INDEX || step->kind == MS_STEP_KEY ||
            step->kind == MS_STEP_TEXT_KEY || step->kind == MS_STEP_POSITION)
            step->kind = MS_STEP_ANY;
}

void ms_path_free(ms_path *path)
{
    ms_array_free(&path->steps);
}

ms_step ms_path_last(const ms_path *path)
{
    return path->steps.count ? path->steps.items[path->steps.count - 1] : (ms_step){0};
}

/* How many steps from number `from` on are the subscripts of one array that has axes. */
static unsigned gather_subscripts(const ms_path *path, size_t from, ms_positions *by_level,
                                  unsigned *given)
{
    const ms_step *steps = path->steps.items + from;
    unsigned count = 0;
    for (*given = 0; from + count < path->steps.count; count++) {
        const ms_step *step = &steps[count];
        if ((step->kind != MS_STEP_INDEX && step->kind != MS_STEP_ANY) || !step->owner ||
            step->owner->axes != steps->owner->axes || step->owner->level != count)
            break;
        by_level[count] = (ms_positions){step->number, step->number};
        *given += step->kind == MS_STEP_INDEX;
    }
    return count;
}

const ms_axes *ms_path_last_subscripts(const ms_path *path, ms_positions by_level[MS_AXIS_LIMIT])
{
    ms_step last = ms_path_last(path);
    const ms_axes *axes = last.kind == MS_STEP_INDEX && last.owner ? last.owner->axes : NULL;
    unsigned given = 0;
    if (axes && path->steps.count >= axes->levels)
        gather_subscripts(path, path->steps.count - axes->levels, by_level, &given);
    return axes && given == axes->levels ? axes : NULL;
}

typedef struct {
    ms_text *out;
    size_t start, last_step; /* places in `out` */
    bool owes_dereference;   /* how to write it depends on what follows */
    bool is_parenthesized;   /* the text so far is a unary expression in parentheses */
    bool is_implied;         /* the dereference that is owed */
} printer;

/* Puts `before` in front of the text so far, less `trim` characters at each end. */
static void enclose(printer *p, const char *before, size_t trim, const char *after)
{
    MS_AUTO(ms_text_free) ms_text inner = {0};
    if (p->out->failed)
        return;
    ms_text_add_bytes(&inner, ms_text_string(p->out) + p->start + trim,
                      p->out->length - p->start - 2 * trim);
    ms_text_truncate(p->out, p->start);
    ms_text_format(p->out, "%s%s%s", before, ms_text_string(&inner), after);
    p->out->failed |= inner.failed;
}

/* Writes a dereference that is owed as `(*p)`. */
static void dereference_as_operand(printer *p)
{
    if (p->owes_dereference)
        enclose(p, "(*", 0, ")");
    p->is_parenthesized |= p->owes_dereference;
    p->owes_dereference = false;
}

/* Writes it as `*p`. A cast needs no parentheses after that star, though it does before `->`. */
static void dereference_at_end(printer *p)
{
    if (p->owes_dereference)
        enclose(p, "*", p->is_parenthesized, "");
    p->owes_dereference = false;
}

/* Whether the text from `start` on, with the member's name after it, finds that very member. */
static bool finds_member(ms_text *out, size_t start, const ms_step *member)
{
    ms_member found;
    size_t length = out->length;
    ms_text_add(out, member->name);
    if (out->failed || (ms_type_find_member(member->owner, ms_text_string(out) + start, &found) &&
                        found.offset == member->number))
        return true;
    ms_text_truncate(out, length);
    return false;
}

/* Moves to the base that the member lies in, `offset` bytes from its start. */
static bool step_to_base(const ms_type **record, uint64_t *offset)
{
    for (uint32_t i = (*record)->member_count; i-- > 0;) {
        const ms_member *base = &(*record)->members[i];
        if (base->is_base && base->type->member_count &&
            *offset - base->offset < base->type->size) {
            *record = base->type;
            *offset -= base->offset;
            return true;
        }
    }
    return false;
}

void ms_step_format_member(ms_text *out, const ms_step *member)
{
    size_t start = out->length;
    if (*member->name >= '0' && *member->name <= '9' &&
        ms_notation_of(member->language)->calls_get) {
        ms_text_format(out, "get<%s>()", member->name);
        return;
    }
    if (!member->base) {
        ms_text_add(out, member->name);
        return;
    }
    if (finds_member(out, start, member))
        return;
    ms_text_format(out, "%s::", member->base->canonical->name);
    if (finds_member(out, start, member))
        return;
    /* The class has that base more than once, so the way to it is named. */
    ms_text_truncate(out, start);
    const ms_type *record = member->owner;
    for (uint64_t offset = member->number; step_to_base(&record, &offset);) {
        ms_text_format(out, "%s::", record->canonical->name);
        if (finds_member(out, start, member))
            return;
    }
    ms_text_add(out, member->name);
}

static void add_member(printer *p, const ms_step *step)
{
    ms_text_add(p->out, p->owes_dereference ? "->" : ms_notation_of(step->language)->member_sign);
    p->owes_dereference = false;
    p->last_step = p->out->length;
    ms_step_format_member(p->out, step);
    if (step->kind == MS_STEP_METHOD)
        ms_text_add(p->out, "()");
}

static void add_suffix(printer *p, const ms_step *step)
{
    p->last_step = p->out->length;
    switch (step->kind) {
    case MS_STEP_INDEX:
        ms_text_format(p->out, "[%" PRId64 "]", (int64_t)step->number);
        break;
    case MS_STEP_KEY:
        ms_text_format(p->out, "[%s]", step->name);
        break;
    case MS_STEP_TEXT_KEY:
        ms_text_format(p->out, "[\"%s\"]", step->name);
        break;
    case MS_STEP_POSITION:
        ms_text_format(p->out, "[#%" PRIu64 "]", step->number);
        break;
    case MS_STEP_ANY:
        ms_text_add(p->out, "[]");
        break;
    case MS_STEP_REPEAT:
        ms_text_format(p->out, "{%" PRIu64 "}", step->number);
        break;
    case MS_STEP_COUNT:
        ms_text_format(p->out, "@%" PRIu64, step->number);
        break;
    default:
        ms_text_format(p->out, "+%" PRIu64, step->number);
    }
}

static bool drops_dereference(const printer *p, const ms_step *step)
{
    const ms_notation *notation = ms_notation_of(step->language);
    bool is_member = step->kind == MS_STEP_MEMBER || step->kind == MS_STEP_METHOD;
    return (p->is_implied && step->kind != MS_STEP_BYTES) ||
           (notation->sees_through_pointers && (is_member || !notation->has_raw_pointers));
}

static void add_step(printer *p, const ms_step *step)
{
    if (step->kind == MS_STEP_DEREFERENCE) {
        dereference_as_operand(p);
        p->owes_dereference = true;
        p->is_implied = step->is_implied;
        return;
    }
    if (step->kind == MS_STEP_ENTRIES) {
        p->owes_dereference = false;
        return;
    }
    if (step->keeps_dereference)
        dereference_as_operand(p);
    if (drops_dereference(p, step))
        p->owes_dereference = false;
    if (step->kind == MS_STEP_MEMBER || step->kind == MS_STEP_METHOD) {
        add_member(p, step);
    } else {
        (step->kind == MS_STEP_BYTES ? dereference_at_end : dereference_as_operand)(p);
        add_suffix(p, step);
    }
    p->is_parenthesized = false;
}

static void add_subscripts(printer *p, const ms_axes *axes, const ms_positions *by_level,
                           unsigned given)
{
    if (ms_notation_of(axes->language)->sees_through_pointers)
        p->owes_dereference = false;
    dereference_as_operand(p);
    p->last_step = p->out->length;
    ms_format_subscripts(p->out, axes, by_level, given);
    p->is_parenthesized = false;
}

/* Whether the path stands for all of the elements that its root names. */
static bool needs_count(const ms_object *root, const ms_path *path)
{
    return root->form == MS_NAME_OF_ELEMENTS && root->type &&
           (!path->steps.count || path->steps.items[0].kind == MS_STEP_BYTES);
}

static printer print(ms_text *out, const ms_object *root, const ms_path *path)
{
    printer p = {out, out->length, out->length};
    out->failed |= path->failed;
    if (root) {
        ms_text_add(out, root->name);
        p.owes_dereference = root->form == MS_NAME_OF_POINTER;
        p.is_parenthesized = root->is_parenthesized;
        p.is_implied = root->is_implied;
    }
    if (root && needs_count(root, path)) {
        if (root->first_index || root->is_slice)
            add_suffix(&p, &(ms_step){MS_STEP_INDEX, .number = root->first_index});
        ms_text_format(out, "@%" PRIu64, root->type->count);
    }
    const ms_axes *own = root ? ms_type_axes(root->type) : NULL;
    if (own && own->is_section && (!path->steps.count || !path->steps.items->owner))
        add_subscripts(&p, own, NULL, 0);
    for (size_t i = 0; i < path->steps.count;) {
        ms_positions by_level[MS_AXIS_LIMIT];
        unsigned given, count = gather_subscripts(path, i, by_level, &given);
        if (count)
            add_subscripts(&p, ms_type_axes(path->steps.items[i].owner), by_level, given);
        else
            add_step(&p, &path->steps.items[i]);
        i += ms_max(count, 1);
    }
    return p;
}

size_t ms_path_format_from(ms_text *out, const ms_object *root, const ms_path *path)
{
    printer p = print(out, root, path);
    dereference_at_end(&p);
    return p.last_step;
}

void ms_path_format(ms_text *out, const ms_path *path)
{
    if (ms_path_is_named(path))
        ms_path_format_from(out, path->root, path);
}

bool ms_path_format_operand(ms_text *out, const ms_path *path)
{
    printer p = print(out, path->root, path);
    if (path->root && needs_count(path->root, path)) {
        enclose(&p, "(", 0, ")");
        return false;
    }
    dereference_as_operand(&p);
    return p.is_parenthesized;
}

void ms_object_format(ms_text *out, const ms_object *object)
{
    ms_path_format(out, &(ms_path){object});
}
