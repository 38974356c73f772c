/* The calls that are under way: threads, their frames, and the line that each has come to. */
#include "core/value/cpython/internal.h"

enum {
    THREAD_LIMIT = 1 << 14,
    FRAME_LIMIT = 1 << 17,
    TABLE_LIMIT = 1 << 22, /* bytes of a table of lines */
    INSTRUCTION_SIZE = 2,
    /* Only the first byte of an entry has this bit. It also has a form, and a length less one. */
    STARTS_ENTRY = 0x80,
    FORM_SHIFT = 3,
    /* The forms below this stay on their line. It does too, and the next two go on by 1 and 2. */
    FORM_SAME_LINE = 10,
    FORM_ANY_LINE = 13, /* and the next: a signed number of lines follows */
    FORM_NO_LINE = 15,
    DIGIT_BITS = 6, /* the bit above says that more digits follow */
};

static bool go_to(ms_py_walk *walk, uint64_t next, uint64_t limit)
{
    walk->at = next;
    return next && walk->count < limit && !ms_is_cycle(&walk->landmark, walk->count++, next);
}

bool ms_py_next_thread(const ms_python *python, ms_space *space, ms_py_walk *walk)
{
    uint64_t link =
        walk->count ? walk->at + PY_THREAD_NEXT : python->interpreter + PY_INTERPRETER_THREADS;
    return go_to(walk, ms_py_word(space, link), THREAD_LIMIT) &&
           ms_py_word(space, walk->at + PY_THREAD_INTERPRETER) == python->interpreter;
}

bool ms_py_next_frame(ms_python *python, ms_space *space, uint64_t thread, ms_py_walk *walk)
{
    uint64_t link = walk->count
                        ? walk->at + PY_FRAME_PREVIOUS
                        : ms_py_word(space, thread + PY_THREAD_C_FRAME) + PY_C_FRAME_CURRENT;
    return go_to(walk, ms_py_word(space, link), FRAME_LIMIT) &&
           ms_py_is(python, space, ms_py_word(space, walk->at + PY_FRAME_CODE), MS_PY_CODE);
}

/* Its lowest bit is its sign. */
static uint32_t read_signed(const uint8_t *at, const uint8_t *end)
{
    uint32_t number = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += DIGIT_BITS) {
        number |= (*at & ((1U << DIGIT_BITS) - 1)) << shift;
        if (!(*at++ >> DIGIT_BITS & 1))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

static uint32_t line_in(const uint8_t *table, size_t size, uint32_t line, uint64_t instruction)
{
    uint64_t covered = 0;
    for (const uint8_t *at = table, *end = table + size; at < end; at++) {
        unsigned form = (*at & ~STARTS_ENTRY) >> FORM_SHIFT;
        if (!(*at & STARTS_ENTRY))
            continue;
        if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form < FORM_ANY_LINE ? form - FORM_SAME_LINE : read_signed(at + 1, end);
        covered += (*at & ((1U << FORM_SHIFT) - 1)) + 1;
        if (instruction < covered)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

static ms_error *find_line(ms_python *python, ms_space *space, uint64_t frame, uint32_t *out)
{
    uint64_t code = ms_py_word(space, frame + PY_FRAME_CODE);
    uint64_t instruction = ms_py_word(space, frame + PY_FRAME_INSTRUCTION);
    uint64_t lines = ms_py_word(space, code + PY_CODE_LINES);
    uint64_t size = ms_py_word(space, lines + PY_OBJECT_LENGTH);
    uint32_t first = (uint32_t)ms_py_number(space, code + PY_CODE_FIRST_LINE, 4);
    /* Until its first instruction, a frame points before its code. */
    *out = instruction < code + PY_CODE_SIZE ? first : 0;
    if (*out || !size || size > TABLE_LIMIT || !ms_py_is(python, space, lines, MS_PY_BYTES))
        return NULL;
    uint8_t *table = malloc(size);
    if (!table)
        return &ms_no_memory;
    if (ms_space_read(space, lines + PY_BYTES_DATA, table, size))
        *out = line_in(table, size, first, (instruction - code - PY_CODE_SIZE) / INSTRUCTION_SIZE);
    free(table);
    return NULL;
}

static ms_error *copy_text(ms_python *python, ms_space *space, uint64_t reference, ms_arena *arena,
                           const char **out)
{
    MS_AUTO(ms_text_free) ms_text text = {0};
    bool is_read = ms_py_string_read(python, space, ms_py_word(space, reference), &text);
    *out = ms_arena_string(arena, is_read ? ms_text_string(&text) : "?");
    return *out ? NULL : &ms_no_memory;
}

ms_error *ms_py_stack(ms_runtime *runtime, ms_space *space, uint64_t tid, size_t limit,
                      ms_arena *arena, ms_runtime_stack *out)
{
    ms_python *python = (ms_python *)runtime;
    ms_py_walk thread = {0};
    do {
        if (!ms_py_next_thread(python, space, &thread))
            return NULL;
    } while (ms_py_word(space, thread.at + PY_THREAD_ID) != tid);
    out->c_stack = ms_py_word(space, thread.at + PY_THREAD_C_FRAME);
    for (ms_py_walk frame = {0};
         out->calls.count < limit && ms_py_next_frame(python, space, thread.at, &frame);) {
        uint64_t code = ms_py_word(space, frame.at + PY_FRAME_CODE);
        ms_runtime_call call;
        MS_TRY(copy_text(python, space, code + PY_CODE_NAME, arena, &call.function));
        MS_TRY(copy_text(python, space, code + PY_CODE_FILE, arena, &call.file));
        MS_TRY(find_line(python, space, frame.at, &call.line));
        MS_TRY(MS_APPEND(&out->calls, call));
    }
    return NULL;
}

uint64_t ms_py_function_at(ms_runtime *runtime, ms_space *space, uint64_t address)
{
    ms_python *python = (ms_python *)runtime;
    uint64_t steps = 0;
    for (ms_py_walk thread = {0}; ms_py_next_thread(python, space, &thread);) {
        for (ms_py_walk frame = {0};
             steps++ < FRAME_LIMIT && ms_py_next_frame(python, space, thread.at, &frame);) {
            uint64_t code = ms_py_word(space, frame.at + PY_FRAME_CODE);
            uint64_t index = (address - frame.at - PY_FRAME_LOCALS) / PY_WORD;
            if (index < ms_py_local_count(python, space, code))
                return ms_py_number(space, frame.at + PY_FRAME_OWNER, 1) ? 0 : code;
        }
    }
    return 0;
}
