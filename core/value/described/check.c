/* Holds a description against a program, to tell the user of mistakes. */
#include "core/value/described/compiled.h"

enum {
    INSTANCE_LIMIT = 256,
    SUGGESTION_LIMIT = 8, /* each searches all of the program's names */
};

ms_error *ms_binding_for_program(ms_description *description, const ms_snapshot *program,
                                 ms_binding **out)
{
    ms_module *home = ms_description_home(description, program);
    *out = NULL;
    return home ? ms_binding_create(description, ms_module_set_types(program->module_set),
                                    ms_module_type_scope(home), out)
                : NULL;
}

typedef struct {
    ms_binding *binding;
    ms_text *remarks;
    ms_error **misfit;
    unsigned remark_count;
} checker;

static ms_error *remark(checker *c, const ms_rule *rule, ms_error *error)
{
    if (error != &ms_no_memory && c->remarks) {
        error = ms_rule_blame(rule, error);
        ms_text_add(c->remarks, "  ");
        ms_text_add_name(c->remarks, error->message);
        ms_text_add(c->remarks, "\n");
    }
    if (error == &ms_no_memory)
        return error;
    ms_error_free(error);
    return NULL;
}

static ms_error *check_variable(checker *c, const ms_rule *rule)
{
    ms_program_name found;
    const ms_type *unused;
    MS_TRY(ms_error_except(ms_binding_find_name(c->binding, NULL, rule->subject, &found),
                           MS_ERROR_OTHER));
    if (found.type && found.module)
        return ms_apply_rules(c->binding, found.type, rule->subject, c->misfit, &unused);
    ms_nearest nearest = {rule->subject};
    if (c->remarks && c->remark_count++ < SUGGESTION_LIMIT) {
        MS_TRY(ms_binding_offer_types(c->binding, &nearest));
        MS_TRY(ms_binding_offer_names(c->binding, NULL, &nearest));
    }
    /* A type that is only declared has its name among the others. */
    if (nearest.best && strcmp(nearest.best, rule->subject) == 0)
        return NULL;
    return remark(
        c, rule,
        ms_nearest_suggest(&nearest, ms_fail("matches nothing: no type or global is named "
                                             "'%s'",
                                             rule->subject)));
}

static ms_error *check_subject(checker *c, size_t index)
{
    const ms_description *description = c->binding->description;
    const ms_rule *rule = description->rules.items[index];
    const ms_type *type = NULL, *unused;
    for (size_t i = 0; i < index; i++)
        if (strcmp(description->rules.items[i]->subject, rule->subject) == 0)
            return NULL;
    bool is_ambiguous;
    MS_TRY(ms_binding_search_type(c->binding, NULL, rule->subject, &type, &is_ambiguous));
    if (!type)
        return check_variable(c, rule);
    /* The rules may be about another type of that name. */
    return is_ambiguous ? NULL : ms_apply_rules(c->binding, type, NULL, c->misfit, &unused);
}

/* Checking one may make more. */
static ms_error *check_instances(checker *c)
{
    const ms_instance *done = NULL;
    for (unsigned count = 0; done != c->binding->instances && count < INSTANCE_LIMIT;) {
        const ms_instance *newest = c->binding->instances;
        const ms_type *unused;
        for (const ms_instance *next = newest; next != done; next = next->next, count++)
            MS_TRY(ms_apply_rules(c->binding, next->type, NULL, c->misfit, &unused));
        done = newest;
    }
    return NULL;
}

static bool has_instance(const ms_binding *binding, size_t rule)
{
    const ms_instance *next = binding->instances;
    while (next && !ms_binding_is_about(binding, rule, next->type))
        next = next->next;
    return next;
}

ms_error *ms_description_check(ms_description *description, const ms_snapshot *program,
                               ms_text *remarks, ms_error **misfit)
{
    checker c = {NULL, remarks, misfit};
    MS_TRY(ms_binding_for_program(description, program, &c.binding));
    if (!c.binding)
        return NULL;
    for (size_t i = 0; i < description->rules.count; i++)
        MS_TRY(check_subject(&c, i));
    MS_TRY(check_instances(&c));
    for (size_t i = 0; i < description->rules.count; i++) {
        const ms_rule *rule = description->rules.items[i];
        if (rule->parameters.count && c.binding->subjects[i].type && !has_instance(c.binding, i))
            MS_TRY(remark(&c, rule,
                          ms_fail("matches nothing: no rule says 'as %s<...>'", rule->subject)));
    }
    return NULL;
}

ms_error *ms_description_find_problem(const ms_description *constant, const ms_snapshot *program,
                                      const char **out)
{
    /* Keeping the answer does not change what it says. */
    ms_description *description = (ms_description *)constant;
    const ms_module *home = ms_description_home(description, program);
    if (home != description->checked && !description->is_unreadable) {
        ms_error *misfit = NULL;
        ms_error *error = ms_description_check(description, program, NULL, &misfit);
        description->problem =
            misfit ? ms_arena_string(&description->arena, misfit->message) : NULL;
        error = error || !misfit || description->problem ? error : &ms_no_memory;
        ms_error_free(misfit);
        MS_TRY(error);
        description->checked = home;
    }
    *out = description->problem;
    return NULL;
}
