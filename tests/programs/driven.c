/*
 * A client of the URL given, which does what each line of its input says and prints the outcome.
 * Between lines it is away from its loop.
 *
 *     start METHOD TIMEOUT_MS [NUMBER...]    begins an ask
 *     wait                                   waits for the oldest ask
 *     tell METHOD 0 [NUMBER...]              sends a tell, and flushes
 *     large METHOD TIMEOUT_MS                begins an ask with 16 MiB of text
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tellask/tellask.h>

enum { MOST_ASKS = 16, MOST_NUMBERS = 4 };

static void print_outcome(ta_ctx *cx, int status, int64_t result)
{
    if (status == TA_OK)
        printf("%" PRId64 "\n", result);
    else
        printf("%s: %s\n", ta_last_error(cx)->name, ta_last_error(cx)->message);
    fflush(stdout);
}

static ta_value large_text(void)
{
    static char text[(16 << 20) + 1];
    return ta_string(memset(text, 'x', sizeof text - 1));
}

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(NULL);
    ta_ref(void) to = ta_connect(cx, void, argv[argc - 1]);
    ta_future(ta_value) asks[MOST_ASKS] = {0};
    size_t started = 0;
    size_t ended = 0;
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        const char *verb = strtok(line, " \n");
        if (strcmp(verb, "wait") == 0) {
            ta_value result = ta_nil();
            ta_future(ta_value) oldest = asks[ended++ % MOST_ASKS];
            int status = ta_wait(cx, oldest, &result);
            print_outcome(cx, status, result.kind == TA_INT ? result.as.integer : 0);
            continue;
        }
        const char *method = strtok(NULL, " \n");
        uint32_t timeout_ms = (uint32_t)strtoul(strtok(NULL, " \n"), NULL, 10);
        ta_value numbers[MOST_NUMBERS];
        size_t count = 0;
        for (const char *word; count < MOST_NUMBERS && (word = strtok(NULL, " \n"));)
            numbers[count++] = ta_int(strtoll(word, NULL, 10));
        if (strcmp(verb, "large") == 0) {
            numbers[0] = large_text();
            count = 1;
        }
        ta_value arguments = ta_array(numbers, count);
        if (strcmp(verb, "tell") == 0) {
            int status = ta_tell_by_name(cx, to, method, arguments);
            print_outcome(cx, status == TA_OK ? ta_flush(cx) : status, 0);
        } else {
            asks[started++ % MOST_ASKS] =
                ta_ask_by_name(ta_within(cx, timeout_ms), to, method, arguments);
        }
    }
    ta_close(cx);
    return 0;
}
