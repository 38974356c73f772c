/* What the graph proves about the program's own objects. */
#include "core/verify/internal.h"

static ms_error *add_collision(ms_verifier *self, const ms_collision *collision)
{
    ms_finding finding = {ms_collision_shared(collision), MS_FINDING_OVERLAP, collision->is_proven,
                          collision->second.range.start, collision->first.range.start};
    MS_AUTO(ms_text_free) ms_text text = {0};
    if (ms_verifier_names(self, finding.kind)) {
        MS_TRY(ms_describe_collision(&self->adviser, collision, collision->is_proven, &text,
                                     &finding.advice));
        finding.owner = ms_arena_string(&self->result->arena, collision->second.name);
        finding.neighbour_owner = ms_arena_string(&self->result->arena, collision->first.name);
        if (!finding.owner || !finding.neighbour_owner)
            return &ms_no_memory;
    }
    MS_TRY(ms_verifier_keep(self, &text, &finding.text));
    return MS_APPEND(&self->result->findings, finding);
}

ms_error *ms_verify_objects(ms_verifier *self)
{
    /* Those that are proven are the first to be named. */
    for (int is_proven = 1; is_proven >= 0; is_proven--)
        MS_EACH (collision, ms_graph_collisions(self->graph))
            if (collision->is_proven == is_proven)
                MS_TRY(add_collision(self, collision));
    return NULL;
}
