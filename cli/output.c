/*
 * Writes results and error messages.
 *
 * - Control characters from a peer never reach the terminal.
 */
#include "cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

void put_safely(FILE *out, const char *text, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == 0xc2 && i + 1 < size && bytes[i + 1] < 0xa0)
            fprintf(out, "\\u%04x", bytes[++i]);
        else if (bytes[i] < 0x20 || bytes[i] == 0x7f)
            fprintf(out, "\\x%02x", bytes[i]);
        else
            fputc(bytes[i], out);
    }
}

/* An unescaped login may contain anything, so everything up to the last @ is removed. */
static void cut_logins(char *text)
{
    for (char *place = text; (place = strcasestr(place, "nats://"));) {
        place += strlen("nats://");
        const char *next = strcasestr(place, "nats://");
        const char *sign = memrchr(place, '@', next ? (size_t)(next - place) : strlen(place));
        if (sign)
            memmove(place, sign + 1, strlen(sign + 1) + 1);
    }
}

int print_error(int status, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);

    fputs("tellask: ", stderr);
    if (size >= 0) {
        cut_logins(text);
        put_safely(stderr, text, strlen(text));
        free(text);
    }
    fputs(size >= 0 ? "\n" : "out of memory\n", stderr);
    return status;
}

void announce(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)user;
    (void)cx;
    if (event->kind != TA_EVENT_LISTENING)
        return;
    printf("listening on %s\n", event->url);
    fflush(stdout);
}

void discard_log(void *user, const char *line)
{
    (void)user;
    (void)line;
}

bool flush_output(void)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           !print_error(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
}

/* JSON does not escape DEL and the C1 controls. They can occur only inside its strings. */
static void put_json_safely(FILE *out, ta_bytes json)
{
    const unsigned char *bytes = json.data;
    size_t written = 0;
    for (size_t i = 0; i < json.size; i++) {
        bool is_high_control = bytes[i] == 0xc2 && i + 1 < json.size && bytes[i + 1] < 0xa0;
        if (!is_high_control && bytes[i] != 0x7f)
            continue;
        fwrite(bytes + written, 1, i - written, out);
        i += is_high_control;
        fprintf(out, "\\u%04x", bytes[i]);
        written = i + 1;
    }
    fwrite(bytes + written, 1, json.size - written, out);
    fputc('\n', out);
}

int print_json(FILE *out, const ta_value *value)
{
    return print_typed(out, ta_typeof(ta_value), value);
}

int print_typed(FILE *out, const ta_type *type, const void *value)
{
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    if (!json)
        return print_error(EXIT_FAILED, "out of memory");
    ta_bytes text;
    int status = EXIT_DONE;
    if (ta_raw_encode(json, type, value, &text) == TA_OK)
        put_json_safely(out, text);
    else
        status =
            print_error(EXIT_FAILED, "cannot show the result: %s", ta_codec_error(json)->message);
    ta_codec_close(json);
    return status;
}
