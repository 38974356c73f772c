/* Phrases about damage that a diff's warnings and `memsnap verify` share. None is escaped. */
#pragma once

#include "core/heap/collisions.h"
#include "core/verify/advice.h"

/* The path of the best pointer to the block at `start`, be it used or free. Adds nothing if none.
 */
ms_error *ms_format_block_owner(ms_graph *graph, uint64_t start, ms_text *out);
/* "0x5555555592a0 (db->pager)", or the address alone. */
ms_error *ms_format_named_block(ms_graph *graph, uint64_t start, ms_text *out);
/* The first few bytes of the range: in quotes if they start with text, and otherwise in hex. */
void ms_format_sample(const ms_memory *memory, ms_range range, ms_text *out);

/* For MS_DAMAGE_HEADER: "malloc header of BLOCK", or what stands behind a block in its place. */
void ms_format_header(const ms_damage *damage, const char *block, ms_text *out);
/* Whether the damaged bytes are one word that holds the block's size. */
bool ms_damage_is_size(const ms_blocks *blocks, const ms_damage *damage);

/* Each of these adds a whole sentence, with "; " between its clauses, and what to type next. */
ms_error *ms_describe_bad_free(const ms_adviser *adviser, const ms_blocks *blocks, ms_graph *graph,
                               const ms_damage *damage, ms_text *out, ms_advice *advice);
ms_error *ms_describe_collision(const ms_adviser *adviser, const ms_collision *collision,
                                bool is_certain, ms_text *out, ms_advice *advice);

static inline bool ms_is_text_byte(uint8_t byte)
{
    return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\r' || byte == '\t';
}
