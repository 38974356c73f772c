#include "commands/batch/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/number.h"

ms_error *ms_batch_send(int channel, ms_batch_message kind, const char *bytes, size_t size)
{
    if (size >= MS_BATCH_MESSAGE_LIMIT && kind == MS_BATCH_WORD)
        return ms_fail("an option is longer than %d bytes", MS_BATCH_MESSAGE_LIMIT);
    do {
        char message[1 + MS_BATCH_MESSAGE_LIMIT] = {(char)kind};
        size_t part = ms_min(size, MS_BATCH_MESSAGE_LIMIT);
        memcpy(message + 1, bytes, part);
        if (TEMP_FAILURE_RETRY(send(channel, message, 1 + part, MSG_NOSIGNAL)) < 0)
            return ms_fail_errno("cannot reach the other half of this memsnap command");
        bytes += part;
        size -= part;
    } while (size);
    return NULL;
}

ms_error *ms_batch_receive(int channel, int *kind, ms_text *contents)
{
    char message[1 + MS_BATCH_MESSAGE_LIMIT];
    ssize_t size = TEMP_FAILURE_RETRY(recv(channel, message, sizeof message, 0));
    if (size < 0 && errno != ECONNRESET)
        return ms_fail_errno("cannot reach the other half of this memsnap command");
    ms_text_truncate(contents, 0);
    *kind = size > 0 ? message[0] : 0;
    if (size > 0)
        ms_text_add_bytes(contents, message + 1, (size_t)size - 1);
    return ms_text_check(contents);
}
