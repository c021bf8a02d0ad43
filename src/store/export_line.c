/*
 * Writes and reads the lines of an export. One table of fields drives both.
 *
 * - States and arguments are copied as bytes, so even one that no longer decodes is kept.
 * - A line must have exactly the fields of its type. Nothing is guessed, and nothing is dropped.
 */
#include "store/export_line.h"

#include "base/text.h"
#include "codec/common/text_forms.h"

#include <inttypes.h>
#include <limits.h>
#include <tellask/value.h>

enum export_form { FORM_NAME, FORM_BYTES, FORM_ATTEMPTS, FORM_TIME, FORM_COUNT };

static const char *const type_names[] = {"tellask-store", "actor",       "tell",   "timer",
                                         "aside-tell",    "aside-timer", "answer", "end"};

enum {
    TELLS = 1 << EXPORT_TELL | 1 << EXPORT_ASIDE_TELL,
    TIMERS = 1 << EXPORT_TIMER | 1 << EXPORT_ASIDE_TIMER,
    ASIDE = 1 << EXPORT_ASIDE_TELL | 1 << EXPORT_ASIDE_TIMER,
    MESSAGES = TELLS | TIMERS,
    ACTORS = 1 << EXPORT_ACTOR,
    ANSWERS = 1 << EXPORT_ANSWER,
};

#define AT(member) offsetof(struct export_line, member)

static const struct export_field {
    const char *name;
    size_t offset;
    enum export_form form;
    unsigned types;
} fields[] = {
    {"version", AT(version), FORM_COUNT, 1 << EXPORT_HEADER},
    {"kind", AT(message.to.kind), FORM_NAME, ACTORS | MESSAGES | ANSWERS},
    {"key", AT(message.to.key), FORM_NAME, ACTORS | MESSAGES | ANSWERS},
    {"state", AT(state), FORM_BYTES, ACTORS},
    {"from_kind", AT(message.from.kind), FORM_NAME, TELLS},
    {"from_key", AT(message.from.key), FORM_NAME, TELLS},
    {"timer", AT(message.timer), FORM_NAME, TIMERS},
    {"due_ms", AT(message.due_ms), FORM_TIME, TIMERS},
    {"method", AT(message.method), FORM_NAME, MESSAGES},
    {"arguments", AT(message.arguments), FORM_BYTES, MESSAGES},
    {"attempts", AT(message.attempts), FORM_ATTEMPTS, MESSAGES},
    {"reason", AT(reason), FORM_NAME, ASIDE},
    {"name", AT(answer.name), FORM_NAME, ANSWERS},
    {"expires_ms", AT(answer.expires_ms), FORM_TIME, ANSWERS},
    {"answer", AT(state), FORM_BYTES, ANSWERS},
    {"records", AT(records), FORM_COUNT, 1 << EXPORT_END},
};

static bool has_field(const struct export_line *line, const struct export_field *field)
{
    return field->types >> line->type & 1;
}

int tai_store_line_open(struct line_codec *codec, struct error *error)
{
    ta_codec_options options = {.format = TA_JSON, .max_depth = 8};
    *codec = (struct line_codec){.json = ta_codec_open(&options)};
    return codec->json ? TA_OK : tai_error_no_memory(error);
}

void tai_store_line_close(struct line_codec *codec)
{
    ta_codec_close(codec->json);
    tai_buffer_free(&codec->scratch);
}

/* Writing. */

/* The scratch buffer has room for three times the name's size. */
static ta_value escape_name(struct buffer *scratch, const char *name)
{
    uint8_t *start = scratch->bytes + scratch->size;
    uint8_t *out = start;
    for (const uint8_t *in = (const uint8_t *)name; *in; in++) {
        if (*in >= ' ' && *in < 0x7f && *in != '%') {
            *out++ = *in;
            continue;
        }
        *out++ = '%';
        *out++ = (uint8_t)"0123456789ABCDEF"[*in >> 4];
        *out++ = (uint8_t)"0123456789ABCDEF"[*in & 15];
    }
    scratch->size += (size_t)(out - start);
    return ta_text((const char *)start, (size_t)(out - start));
}

static ta_value value_of(struct buffer *scratch, const void *member, enum export_form form)
{
    const struct span *bytes = member;
    switch (form) {
    case FORM_NAME:
        return escape_name(scratch, load_pointer(member));
    case FORM_BYTES:
        return ta_binary(bytes->bytes, bytes->size);
    case FORM_ATTEMPTS:
        return ta_int(*(const int *)member);
    default:
        return ta_int(*(const int64_t *)member);
    }
}

int tai_store_line_write(struct line_codec *codec, const struct export_line *line, ta_bytes *text,
                         struct error *error)
{
    size_t room = 1;
    for (const struct export_field *field = fields; field < fields + count_of(fields); field++)
        if (has_field(line, field) && field->form == FORM_NAME)
            room = size_add(room, strlen(load_pointer((const char *)line + field->offset)));
    codec->scratch.size = 0;
    if (!tai_buffer_reserve(&codec->scratch, size_multiply(room, 3)))
        return tai_error_no_memory(error);

    ta_pair pairs[1 + count_of(fields)] = {{ta_string("type"), ta_string(type_names[line->type])}};
    size_t count = 1;
    for (const struct export_field *field = fields; field < fields + count_of(fields); field++)
        if (has_field(line, field))
            pairs[count++] = (ta_pair){
                ta_string(field->name),
                value_of(&codec->scratch, (const char *)line + field->offset, field->form)};
    ta_value object = ta_dict(pairs, count);
    int status = ta_encode(codec->json, ta_value, &object, text);
    return status == TA_OK
               ? TA_OK
               : tai_error_set(error, status, "%s", ta_codec_error(codec->json)->message);
}

/* Reading. */

/* Returns the end of the name, after its NUL, or NULL if the text is not a name. */
static uint8_t *unescape_name(uint8_t *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        int byte = (uint8_t)text[i];
        if (byte == '%') {
            if (size - i < 3 || text_hex_digit(text[i + 1]) < 0 || text_hex_digit(text[i + 2]) < 0)
                return NULL;
            byte = text_hex_digit(text[i + 1]) * 16 + text_hex_digit(text[i + 2]);
            i += 2;
        }
        if (byte == 0)
            return NULL;
        *out++ = (uint8_t)byte;
    }
    *out++ = '\0';
    return out;
}

static int read_string(struct buffer *scratch, const struct export_field *field,
                       const ta_value *value, void *member, struct error *error)
{
    uint8_t *start = scratch->bytes + scratch->size;
    uint8_t *end = NULL;
    bool is_name = field->form == FORM_NAME;
    if (value->kind == TA_STRING)
        end = is_name ? unescape_name(start, value->as.string, value->count)
                      : tai_base64_get(start, value->as.bytes, value->count);
    if (!end)
        return tai_error_set(error, TA_EFORMAT, "\"%s\" must be a string %s", field->name,
                             is_name ? "without NUL, in which each % is followed by two hex digits"
                                     : "in base64");
    scratch->size += (size_t)(end - start);
    if (is_name)
        *(const char **)member = (const char *)start;
    else
        *(struct span *)member = (struct span){start, (size_t)(end - start)};
    return TA_OK;
}

static int read_number(const struct export_field *field, const ta_value *value, void *member,
                       struct error *error)
{
    int64_t least = field->form == FORM_TIME ? 1 : 0;
    int64_t most = field->form == FORM_ATTEMPTS ? INT_MAX : INT64_MAX;
    if (value->kind != TA_INT || value->as.integer < least || value->as.integer > most)
        return tai_error_set(error, TA_EFORMAT,
                             "\"%s\" must be an integer from %" PRId64 " to %" PRId64, field->name,
                             least, most);
    if (field->form == FORM_ATTEMPTS)
        *(int *)member = (int)value->as.integer;
    else
        *(int64_t *)member = value->as.integer;
    return TA_OK;
}

static int read_type(const ta_value *object, struct export_line *line, struct error *error)
{
    const ta_value *type = object->kind == TA_DICT ? ta_find(object, "type") : NULL;
    if (!type || type->kind != TA_STRING)
        return tai_error_set(error, TA_EFORMAT, "expected a JSON object with a \"type\"");
    for (size_t i = 0; i < count_of(type_names); i++) {
        if (text_is(type->as.string, type->count, type_names[i])) {
            *line = (struct export_line){.type = (enum export_type)i};
            return TA_OK;
        }
    }
    return tai_error_set(error, TA_EFORMAT, "no line has the type %s",
                         tai_quote(type->as.string, type->count).text);
}

static int read_field(struct line_codec *codec, const ta_value *object,
                      const struct export_field *field, struct export_line *line,
                      struct error *error)
{
    const ta_value *value = ta_find(object, field->name);
    void *member = (char *)line + field->offset;
    if (!value)
        return tai_error_set(error, TA_EFORMAT, "\"%s\" is missing", field->name);
    if (field->form != FORM_NAME && field->form != FORM_BYTES)
        return read_number(field, value, member, error);

    /* A JSON reference can repeat a string, which takes more room than the line's size allows. */
    if (value->kind == TA_STRING && value->count >= codec->scratch.capacity - codec->scratch.size)
        return tai_error_set(error, TA_EFORMAT, "\"%s\" must be written out", field->name);
    return read_string(&codec->scratch, field, value, member, error);
}

int tai_store_line_read(struct line_codec *codec, ta_bytes text, struct export_line *line,
                        struct error *error)
{
    ta_value object;
    int status = ta_decode(codec->json, ta_value, text, &object);
    if (status != TA_OK) {
        /* The codec sees one line at a time, so its line number would mislead. */
        const char *message = ta_codec_error(codec->json)->message;
        const char *place = strstr(message, "line 1, ");
        return tai_error_set(error, status, "%.*s%s", place ? (int)(place - message) : 0, message,
                             place ? place + strlen("line 1, ") : message);
    }
    codec->scratch.size = 0;
    if (!tai_buffer_reserve(&codec->scratch, text.size))
        return tai_error_no_memory(error);
    status = read_type(&object, line, error);
    size_t count = 1;
    for (size_t i = 0; i < count_of(fields) && status == TA_OK; i++) {
        if (has_field(line, &fields[i])) {
            status = read_field(codec, &object, &fields[i], line, error);
            count++;
        }
    }
    if (status == TA_OK && line->type == EXPORT_HEADER && line->version != EXPORT_VERSION)
        return tai_error_set(error, TA_EFORMAT,
                             "the export has version %" PRId64
                             ", and this release reads version %d",
                             line->version, EXPORT_VERSION);
    if (status == TA_OK && object.count != count)
        return tai_error_set(error, TA_EFORMAT, "a field is repeated, or is unknown to the type %s",
                             type_names[line->type]);
    return status;
}
