/*
 * Error names and messages.
 *
 * - Nothing here allocates, so an error can be reported when memory has run out.
 */
#include "base/error.h"

#include "base/text.h"

#include <stdio.h>

static const char *const names[] = {
    [TA_OK] = "tellask.ok",
    [-TA_EFAILED] = "tellask.failed",
    [-TA_ENOMEM] = "tellask.no_memory",
    [-TA_EINVAL] = "tellask.invalid",
    [-TA_ESTALE] = "tellask.stale",
    [-TA_EFULL] = "tellask.full",
    [-TA_ELIMIT] = "tellask.limit",
    [-TA_EFORMAT] = "tellask.format",
    [-TA_ETYPE] = "tellask.type",
    [-TA_ENOMETHOD] = "tellask.no_method",
    [-TA_ENOACTOR] = "tellask.no_actor",
    [-TA_ENOREPLY] = "tellask.no_reply",
    [-TA_ENOTSENT] = "tellask.not_sent",
    [-TA_ELOST] = "tellask.lost",
    [-TA_EDEADLINE] = "tellask.deadline",
    [-TA_ECANCELED] = "tellask.canceled",
    [-TA_EDEADLOCK] = "tellask.deadlock",
    [-TA_EPROTOCOL] = "tellask.protocol",
    [-TA_ESYSTEM] = "tellask.system",
    [-TA_EDENIED] = "tellask.denied",
};

const ta_error tai_out_of_memory = {TA_ENOMEM, "tellask.no_memory", "out of memory"};

const char *ta_error_name(int code)
{
    if (code == TA_LATER || code == TA_END)
        return code == TA_END ? "tellask.end" : "tellask.later";
    return code <= 0 && code > -(int)count_of(names) ? names[-code] : "tellask.unknown";
}

int tai_error_code(const char *name, size_t size)
{
    for (size_t i = 1; i < count_of(names); i++)
        if (text_is(name, size, names[i]))
            return -(int)i;
    return TA_EFAILED;
}

int tai_error_vset(struct error *error, int code, const char *format, va_list arguments)
{
    vsnprintf(error->text, sizeof error->text, format, arguments);
    error->view = (ta_error){code, ta_error_name(code), error->text};
    return code;
}

int tai_error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(error, code, format, arguments);
    va_end(arguments);
    return code;
}

int tai_error_prefix(struct error *error, const char *format, ...)
{
    char joined[sizeof error->text];
    va_list arguments;

    /* An error that was adopted from elsewhere has its name before its message. */
    size_t name_size = error->view.name == error->text ? strlen(error->text) + 1 : 0;
    memcpy(joined, error->text, name_size);
    va_start(arguments, format);
    vsnprintf(joined + name_size, (sizeof joined - name_size) / 2, format, arguments);
    va_end(arguments);

    size_t used = name_size + strlen(joined + name_size);
    memcpy(joined + used, ": ", 2);
    used += 2;
    size_t kept = strnlen(error->view.message, sizeof joined - used - 1);
    memcpy(joined + used, error->view.message, kept);
    joined[used + kept] = '\0';

    memcpy(error->text, joined, used + kept + 1);
    error->view.message = error->text + name_size;
    return error->view.code;
}

int tai_error_no_memory(struct error *error)
{
    error->view = tai_out_of_memory;
    return TA_ENOMEM;
}

struct phrase tai_quote(const void *bytes, size_t size)
{
    struct phrase phrase = {"\""};
    size_t taken = tai_text_escape(phrase.text + 1, 65, bytes, size, true);
    const char *ending = taken < size ? "...\"" : "\"";
    memcpy(phrase.text + strlen(phrase.text), ending, strlen(ending) + 1);
    return phrase;
}

struct phrase tai_size_phrase(size_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; unit + 1 < count_of(units) && bytes > 0 && bytes % KIB == 0; unit++)
        bytes /= KIB;

    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu %s", bytes, units[unit]);
    return phrase;
}
