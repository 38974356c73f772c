/*
 * Mutating a snapshot file's tables field by field. Changing a number's length would shift all that
 * follows it, so blind changes seldom get past the reader; these keep the records' lengths true.
 */
#include "core/file/chunks.h"
#include "core/file/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/check.h"

#define SNAPSHOT_GRAMMAR                                                                           \
    "sssnnnnnnn[nn][nn][nn][{snnn[nnd]}][{nnssnnnnnnn}][{nnnsnn}][{nnnnnn}]"                       \
    "[{nnnnnnnnnnn[{nnnnss[{snnnn}]nn[ss]}][nnn]m}][s][nnn][{nn[nn]s}]"

/*
 * As in docs/format.md: n is a number, s a string, [x] a list and {x} a record. b is a record of
 * plain bytes, and * takes the rest of a record for numbers, where its form depends on their
 * values.
 */
static const char *grammar_of(uint32_t kind)
{
    switch (kind) {
    case MS_CHUNK_TYPES:
        return "[{snnnnnnnnn[{snnnnn}][sn][n]n[sn]*}]";
    case MS_CHUNK_MODULE:
        return "sssnnnnnnnnn[{nnsn}][{nnssnnn[s]}][{snn}]ssnnb";
    case MS_CHUNK_DESCRIPTION:
        return "ss";
    case MS_CHUNK_SNAPSHOT:
        return SNAPSHOT_GRAMMAR;
    case MS_CHUNK_TRACE:
        return "sssnn";
    case MS_CHUNK_CALL:
        return "{nsss[ssn][nn]nn}sn{" SNAPSHOT_GRAMMAR "}{" SNAPSHOT_GRAMMAR "}[nnnn]";
    case MS_CHUNK_END:
        return "ns";
    default:
        return "";
    }
}

/*
 * A pass copies a chunk. The first only counts the fields that each letter of the grammar stands
 * for, so that a rare kind of field is chosen as often as a common one.
 */
typedef struct {
    const char *grammar;
    uint64_t *seed;
    ms_text *out;
    uint32_t seen[512];
    size_t letter; /* of the field to change */
    uint32_t index;
    uint64_t number; /* others from the chunk, to put in its place */
    const char *string;
    bool is_strict;
} pass;

static bool is_chosen(pass *p, const char *letter)
{
    size_t place = (size_t)(letter - p->grammar);
    return p->seen[place]++ == p->index && place == p->letter;
}

static uint64_t new_number(pass *p, uint64_t old)
{
    uint64_t small = random_below(p->seed, 9), power = UINT64_C(1) << random_below(p->seed, 64);
    const uint64_t choices[] = {0,
                                1,
                                small,
                                old + small,
                                old - small,
                                old + power,
                                old - power,
                                power,
                                power - 1,
                                UINT64_MAX - small,
                                ~old - small,
                                p->number,
                                p->number,
                                old * small,
                                old + 4096 * small,
                                old / 2,
                                ~p->number,
                                random_below(p->seed, old + 1 + !~old)};
    return choices[random_below(p->seed, MS_COUNT(choices))];
}

static const char *new_string(pass *p)
{
    const char *const choices[] = {NULL,        "",        "\x1b[2J\"\\</script>\xff\n,",
                                   "host",      "[heap]",  "[stack]",
                                   "libc.so.6", "malloc",  "vtable for ",
                                   "count",     "a::b<c",  "/../a//",
                                   p->string,   p->string, p->string,
                                   p->string};
    return choices[random_below(p->seed, MS_COUNT(choices))];
}

static const char *closing(const char *letter)
{
    for (int depth = 0;; letter++) {
        depth += (*letter == '[' || *letter == '{') - (*letter == ']' || *letter == '}');
        if (!depth)
            return letter;
    }
}

static void copy_fields(pass *p, ms_wire_reader *in, const char *letter);

/* The change to a list is to lose an item or to have it twice. */
static void copy_list(pass *p, ms_wire_reader *in, const char *letter)
{
    size_t count = ms_wire_get_count(in);
    bool changes = count && is_chosen(p, letter), loses = changes && random_below(p->seed, 2);
    size_t chosen = changes ? random_below(p->seed, count) : count;
    ms_wire_put(p->out, count + (loses ? -1 : changes));
    for (size_t i = 0; i < count; i++) {
        size_t start = p->out->length;
        if (i == chosen && !loses)
            copy_fields(p, &(ms_wire_reader){in->at, in->end, in->arena, in->problem}, letter + 1);
        copy_fields(p, in, letter + 1);
        if (i == chosen && loses)
            ms_text_truncate(p->out, start);
    }
}

static uint64_t copy_number(pass *p, ms_wire_reader *in, const char *letter)
{
    uint64_t number = ms_wire_get(in);
    ms_wire_put(p->out, is_chosen(p, letter) ? new_number(p, number) : number);
    if (!random_below(p->seed, 8))
        p->number = number;
    return number;
}

static void copy_fields(pass *p, ms_wire_reader *in, const char *letter)
{
    for (; *letter && !strchr("]}", *letter) && in->at < in->end && !*in->problem;
         letter = closing(letter) + 1) {
        size_t start = p->out->length;
        if (*letter == '[') {
            copy_list(p, in, letter);
        } else if (*letter == '{') {
            ms_wire_reader record = ms_wire_get_record(in);
            copy_fields(p, &record, letter + 1);
            ms_wire_expect(in, !p->is_strict || record.at == record.end,
                           "a record has more fields");
            ms_text_add_bytes(p->out, record.at, (size_t)(record.end - record.at));
            ms_wire_put_record(p->out, start);
        } else if (*letter == 's') {
            const char *string = ms_wire_get_string_or_null(in);
            ms_wire_put_string(p->out, is_chosen(p, letter) ? new_string(p) : string);
            p->string = random_below(p->seed, 4) ? p->string : string;
        } else if (*letter == 'b') {
            ms_wire_reader record = ms_wire_get_record(in);
            ms_text_add_bytes(p->out, record.at, (size_t)(record.end - record.at));
            ms_wire_put_record(p->out, start);
        } else if (*letter == '*') {
            while (in->at < in->end && !*in->problem)
                copy_number(p, in, letter);
        } else if (*letter == 'm') {
            /* A mask is followed by a number for each of its bits. */
            for (uint64_t mask = copy_number(p, in, letter); mask; mask &= mask - 1)
                copy_number(p, in, letter);
        } else if (copy_number(p, in, letter) == MS_FILE_EXTENT_DATA && *letter == 'd') {
            /* A run's state is followed by an offset if it is data. */
            copy_number(p, in, letter);
        }
    }
}

static void mutate_chunk(uint32_t kind, fuzz_input chunk, uint64_t *seed, ms_text *out)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    pass p = {grammar_of(kind), seed, out, .letter = SIZE_MAX};
    size_t start = out->length, letters = strlen(p.grammar);
    for (int round = 0; round < 2; round++) {
        ms_wire_reader in = {chunk.bytes, chunk.bytes + chunk.size, &arena, &(const char *){NULL}};
        ms_text_truncate(out, start);
        copy_fields(&p, &in, p.grammar);
        ms_text_add_bytes(out, in.at, (size_t)(in.end - in.at));
        for (int tries = 0; tries < 20 && letters && (!tries || !p.seen[p.letter]); tries++)
            p.letter = random_below(seed, letters);
        p.index = letters && p.seen[p.letter] ? random_below(seed, p.seen[p.letter]) : 0;
        memset(p.seen, 0, sizeof p.seen);
    }
}

void fuzz_check_grammar(uint32_t kind, const uint8_t *bytes, size_t size)
{
    MS_AUTO(ms_arena_free) ms_arena arena = {0};
    MS_AUTO(ms_text_free) ms_text copy = {0};
    pass p = {grammar_of(kind), &(uint64_t){0}, &copy, .letter = SIZE_MAX, .is_strict = true};
    ms_wire_reader in = {bytes, bytes + size, &arena, &(const char *){NULL}};
    copy_fields(&p, &in, p.grammar);
    if (*in.problem || in.at != in.end)
        fuzz_fail("the format has changed; bring the grammar in %s up to date", __FILE__);
}

size_t fuzz_mutate_tables(uint8_t *bytes, size_t size, size_t room, uint64_t seed)
{
    if (size < FUZZ_CHOICE_BYTES || !random_below(&seed, 8))
        return LLVMFuzzerMutate(bytes, size, room);
    MS_AUTO(ms_text_free) ms_text out = {0};
    fuzz_input in = {bytes + FUZZ_CHOICE_BYTES, size - FUZZ_CHOICE_BYTES};
    bytes[1 + random_below(&seed, FUZZ_CHOICE_BYTES - 1)] = (uint8_t)random_next(&seed);
    ms_text_add_bytes(&out, bytes, FUZZ_CHOICE_BYTES);
    while (in.size >= FUZZ_CHUNK_HEADER) {
        ms_text_add_bytes(&out, in.bytes, FUZZ_CHUNK_HEADER);
        uint32_t kind = (uint32_t)fuzz_take(&in, 4);
        size_t start = out.length, length = fuzz_take(&in, 4);
        fuzz_input chunk = {in.bytes, ms_min(length, in.size)};
        if (!random_below(&seed, kind == MS_CHUNK_MODULE ? 8 : 4))
            mutate_chunk(kind, chunk, &seed, &out);
        else
            ms_text_add_bytes(&out, chunk.bytes, chunk.size);
        ms_encode_unsigned((ms_platform){0}, out.length - start, (uint8_t *)out.data + start - 4,
                           4);
        in = (fuzz_input){in.bytes + chunk.size, in.size - chunk.size};
    }
    if (out.length > room)
        return size;
    memcpy(bytes, out.data, out.length);
    return out.length;
}
