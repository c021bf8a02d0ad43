/*
 * A retry's tag, and a stored row of completions. What is read must be written back the same.
 */
#include "base/retry_tag.h"
#include "durable/answer.h"

#include <stdlib.h>
#include <tellask/heap.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_tag(const char *text)
{
    struct retry_tag tag;
    struct retry_tag again;
    if (tai_retry_tag_read(text, &tag) &&
        (!tai_retry_tag_read(tai_retry_tag_write(&tag).text, &again) ||
         strcmp(again.client, tag.client) != 0 || again.sequence != tag.sequence ||
         again.sent_ms != tag.sent_ms))
        abort();
}

static void check_completions(struct span row)
{
    struct span found;
    struct buffer written = {0};
    answer_record record;
    answer_record again;
    if (tai_completion_find(row, 1, &found, &record) != TA_OK)
        return;
    if (!tai_completion_append(&written, 1, &record) ||
        tai_completion_find((struct span){written.bytes, written.size}, 1, &found, &again) !=
            TA_OK ||
        again.is_finished != record.is_finished || strcmp(again.error, record.error) != 0 ||
        strcmp(again.message, record.message) != 0 ||
        (record.is_finished && again.value.size != record.value.size))
        abort();
    tai_buffer_free(&written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = tai_text_copy((const char *)data, size);
    check_tag(text);
    ta_free(text);
    check_completions((struct span){data, size});
    return 0;
}
