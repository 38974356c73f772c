#include "core/report/text/fit.h"

enum {
    PROMPT_LINES = 1,
    SMALLEST_BUDGET = 10,
};

/* As the terminal will wrap it. Colours take no room. */
static unsigned count_screen_lines(const char *text, unsigned width)
{
    unsigned lines = 0, column = 0;
    for (; *text; text++) {
        if (*text == '\033') {
            text += strcspn(text, "m") - 1;
            text += text[1] != '\0';
        } else if (*text == '\n') {
            lines++;
            column = 0;
        } else if ((*text & 0xc0) != 0x80 && column++ == width && width) {
            lines++;
            column = 1;
        }
    }
    return lines;
}

ms_error *ms_fit_to_screen(const ms_report *report, ms_reporter *write)
{
    ms_sink *out = report->out;
    if (!out->screen.rows || !report->line_budget || report->call)
        return write(report);
    for (ms_report trial = *report;;) {
        MS_AUTO(ms_text_free) ms_text text = {0};
        MS_AUTO(ms_sink_free) ms_sink buffer = ms_sink_to_text(&text);
        buffer.color = out->color;
        buffer.width = out->width;
        trial.out = &buffer;
        ms_error *error = write(&trial);
        ms_error *flush_error = ms_sink_flush(&buffer);
        unsigned lines =
            count_screen_lines(ms_text_string(&text), out->screen.columns) + PROMPT_LINES;
        if (error || flush_error || lines <= out->screen.rows ||
            trial.line_budget <= SMALLEST_BUDGET) {
            ms_sink_add(out, ms_text_string(&text));
            if (error)
                ms_error_free(flush_error);
            return error ? error : flush_error;
        }
        /* A row that is left out may have wrapped, and so frees two lines. */
        trial.line_budget -=
            ms_min((lines - out->screen.rows + 1) / 2, trial.line_budget - SMALLEST_BUDGET);
    }
}
