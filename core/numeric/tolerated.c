/* Finds the next element that a tolerance does not hide, many elements at a time. */
#include "core/numeric/grade.h"

ms_error *ms_skip_tolerated(ms_delta *delta, const ms_type *element, const ms_tolerance *tolerance,
                            ms_work *work, ms_range *rest)
{
    ms_grader grader = {element, delta->new->platform, *tolerance, ms_best_vector_level()};
    uint8_t old[MS_GRADE_LIMIT], new[MS_GRADE_LIMIT], grades[MS_GRADE_LIMIT];
    size_t size = element->size;
    /* Starts small, since the very next element may be the one. */
    for (size_t count = 1; rest->start < rest->end; count *= 4) {
        MS_TRY(ms_work_poll(work));
        rest->start += (ms_delta_next(delta, *rest) - rest->start) / size * size;
        count = ms_min(count, ms_min(MS_GRADE_LIMIT, ms_range_size(*rest)) / size);
        /* What cannot be read is not known to be tolerated. */
        if (!count || !ms_memory_read(delta->old, rest->start, old, count * size) ||
            !ms_memory_read(delta->new, rest->start, new, count * size))
            break;
        if (ms_grade(&grader, old, new, count, grades).grades & MS_GRADE_LISTED) {
            for (size_t i = 0; !(grades[i] & MS_GRADE_LISTED); i++)
                rest->start += size;
            break;
        }
        rest->start += count * size;
    }
    return NULL;
}
