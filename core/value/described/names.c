/* The names in a description, which a snapshot file must be able to answer for. */
#include "core/value/described/syntax.h"

typedef struct {
    ms_error *(*take)(void *context, const char *name);
    void *context;
} taker;

static ms_error *give_type(const taker *t, const ms_type_syntax *type)
{
    for (unsigned i = 0; type && i < type->argument_count; i++)
        MS_TRY(give_type(t, type->arguments[i]));
    return type ? t->take(t->context, type->name) : NULL;
}

static ms_error *give_expression(const taker *t, const ms_syntax *syntax)
{
    if (!syntax)
        return NULL;
    for (unsigned i = 0; i < syntax->count; i++)
        MS_TRY(give_expression(t, syntax->operands[i]));
    return syntax->kind == MS_SYNTAX_NAME ? t->take(t->context, syntax->text)
                                          : give_type(t, syntax->type);
}

ms_error *ms_description_each_name(const ms_description *description,
                                   ms_error *(*take)(void *context, const char *name),
                                   void *context)
{
    const taker t = {take, context};
    MS_EACH (let, &description->lets)
        MS_TRY(give_expression(&t, let->body));
    MS_EACH (first, &description->rules) {
        for (const ms_rule *rule = *first; rule; rule = rule->also) {
            MS_TRY(take(context, rule->subject));
            MS_TRY(give_type(&t, rule->type));
            for (size_t i = 0; i < MS_RULE_OPTIONS; i++)
                MS_TRY(give_expression(&t, rule->options[i]));
        }
    }
    return NULL;
}
