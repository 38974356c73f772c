/* The slots that `pool` and `free` rules declare. */
#include "core/value/described/compiled.h"

enum {
    SLOT_LIMIT = 1 << 26, /* in one pool, or on one list */
};

bool ms_described_has_pools(const ms_type *type)
{
    return type->rules && type->rules->pools;
}

static bool find_pool(const ms_compiled_rule *rule, ms_code_inputs *inputs, ms_pool *out)
{
    const ms_code *const *options = rule->options;
    uint64_t start, end, count, last;
    *out = (ms_pool){0};
    if (!ms_code_number(options[MS_OPTION_MAIN], inputs, &start))
        return false;
    if (!start)
        return true;
    if (!ms_rule_amount(rule, MS_OPTION_SLOT, inputs, rule->node->size, &out->slot_size) ||
        !ms_rule_amount(rule, MS_OPTION_COUNT, inputs, 0, &count))
        return false;
    if (options[MS_OPTION_END]) {
        if (!ms_code_number(options[MS_OPTION_END], inputs, &end) || end < start ||
            (end > start && !out->slot_size))
            return false;
        count = end > start ? (end - start) / out->slot_size : 0;
    }
    if (count > SLOT_LIMIT || (count && !out->slot_size) ||
        __builtin_mul_overflow(count, out->slot_size, &end) ||
        __builtin_add_overflow(start, end, &end))
        return false;
    out->range = (ms_range){start, end};
    return !count || ms_space_read_unsigned(inputs->space, end - 1, 1, &last);
}

static ms_error *give_pool(const ms_compiled_rule *rule, ms_code_inputs *inputs,
                           const ms_pool_taker *taker, bool *is_sound)
{
    const ms_code *const *options = rule->options;
    ms_pool pool;
    uint64_t unused = UINT64_MAX;
    *is_sound =
        find_pool(rule, inputs, &pool) &&
        (!options[MS_OPTION_UNUSED] || ms_code_number(options[MS_OPTION_UNUSED], inputs, &unused));
    if (!*is_sound || !ms_range_size(pool.range))
        return NULL;
    MS_TRY(taker->pool(taker->context, pool));
    if (ms_range_has(pool.range, unused))
        MS_TRY(taker->free(taker->context, (ms_range){unused, pool.range.end}, (ms_range){0}));
    uint64_t *it = &inputs->slots[MS_SLOT_IT], *index = &inputs->slots[MS_SLOT_INDEX], is_used;
    *index = 0;
    for (*it = pool.range.start; options[MS_OPTION_WHERE] && *it < ms_min(pool.range.end, unused);
         *it += pool.slot_size, ++*index) {
        if (!(*is_sound = ms_code_number(options[MS_OPTION_WHERE], inputs, &is_used)))
            break;
        if (!is_used)
            MS_TRY(taker->free(taker->context, (ms_range){*it, *it + 1}, (ms_range){0}));
    }
    return NULL;
}

/* The link is the slot's first word, unless `next` says where it is. */
static ms_error *give_free_list(const ms_compiled_rule *rule, ms_code_inputs *inputs,
                                const ms_pool_taker *taker, bool *is_sound)
{
    const ms_code *next = rule->options[MS_OPTION_NEXT];
    bool is_plain =
        next && next->kind == MS_CODE_LOAD && ms_code_is_offset(next->operands[0], MS_SLOT_IT);
    uint64_t offset = is_plain ? next->operands[0]->addend : 0;
    uint64_t size = is_plain ? next->size : inputs->space->platform.pointer_size;
    uint64_t slot = 0, landmark = 0;
    *is_sound = ms_code_number(rule->options[MS_OPTION_MAIN], inputs, &slot);
    for (uint64_t count = 1; *is_sound && slot; count++) {
        MS_TRY(taker->free(taker->context, (ms_range){slot, slot + 1},
                           (ms_range){slot + offset, slot + offset + size}));
        landmark = count & (count - 1) ? landmark : slot;
        inputs->slots[MS_SLOT_IT] = slot;
        *is_sound = (next ? ms_code_number(next, inputs, &slot)
                          : ms_space_read_pointer(inputs->space, slot, &slot)) &&
                    slot != landmark && count < SLOT_LIMIT;
    }
    return NULL;
}

ms_error *ms_described_each_pool(const ms_type *type, ms_space *space, uint64_t address,
                                 const ms_pool_taker *taker, const char **problem)
{
    ms_code_inputs inputs;
    for (const ms_compiled_rule *rule = type->rules ? type->rules->pools : NULL;
         (rule = ms_rule_choose(rule, space, address, &inputs)); rule = rule->next) {
        bool is_sound = false;
        if (rule->clause == MS_CLAUSE_POOL)
            MS_TRY(give_pool(rule, &inputs, taker, &is_sound));
        else if (rule->clause == MS_CLAUSE_FREE)
            MS_TRY(give_free_list(rule, &inputs, taker, &is_sound));
        if (!is_sound) {
            *problem = rule->place;
            break;
        }
    }
    return NULL;
}
