/*
 * Parses each argument by its parameter's type, and matches named arguments to parameters.
 */
#include "arguments.h"

#include "file.h"

#include <search.h>
#include <strings.h>

/* By default, no actor accepts a deeper argument. */
enum { MAX_NESTING = 1024 };

struct reader {
    const struct target *target;
    ta_codec *json;
    ta_codec *spelling;
    void **kept; /* what the arguments point into */
    size_t kept_count;
    void *adapted; /* a tsearch tree of the shared containers already adapted */
};

static bool out_of_memory(void)
{
    return !print_error(EXIT_FAILED, "out of memory");
}

/* Parses a string as the JSON form of this type. The value is unchanged if it does not parse. */
static bool parse_text_form(struct reader *reader, const ta_value *type, ta_value *value)
{
    ta_codec *codec = reader->spelling;
    ta_bytes json;
    ta_bytes bytes;
    ta_time time;
    double real;
    if (ta_encode(codec, ta_value, value, &json) != TA_OK)
        return true;
    if (is_string(type, "timestamp") && ta_decode(codec, ta_time, json, &time) == TA_OK) {
        *value = ta_timestamp(time.seconds, time.nanoseconds);
    } else if (is_string(type, "double") || is_string(type, "float")) {
        *value = ta_decode(codec, double, json, &real) == TA_OK ? ta_float(real) : *value;
    } else if (is_string(type, "bytes")) {
        if (ta_decode(codec, ta_bytes, json, &bytes) != TA_OK)
            return !print_error(EXIT_FAILED, "%s", ta_codec_error(codec)->message);
        void *copy = ta_scratch(reader->target->cx, bytes.size);
        if (!copy)
            return out_of_memory();
        *value = ta_binary(memcpy(copy, bytes.data, bytes.size), bytes.size);
    }
    return true;
}

static const ta_value *definition_named(const struct reader *reader, const ta_value *name)
{
    if (!name || name->kind != TA_STRING)
        return NULL;
    return ta_find(ta_find(reader->target->description, "types"), name->as.string);
}

static const ta_value *definition_of(const struct reader *reader, const ta_value *type)
{
    return definition_named(reader, ta_find(type, "type"));
}

/* Returns the item type of an optional or a pointer, or NULL for any other type. */
static const ta_value *nullable_of(const ta_value *type)
{
    return ta_find(type, "optional") ? ta_find(type, "optional") : ta_find(type, "pointer");
}

/* The index of the field or parameter of this name, or the count if there is none. */
static size_t index_of(ta_list(ta_value) fields, const char *name)
{
    size_t index = 0;
    while (index < fields.count && !is_string(ta_find(&fields.items[index], "name"), name) &&
           !is_string(ta_find(&fields.items[index], "alias"), name))
        index++;
    return index;
}

static const ta_value *type_at(ta_list(ta_value) fields, size_t index)
{
    return index < fields.count ? ta_find(&fields.items[index], "type") : NULL;
}

static bool takes_text(const struct reader *reader, const ta_value *type)
{
    return is_string(type, "string") || is_string(type, "timestamp") ||
           is_string(ta_find(definition_of(reader, type), "kind"), "enum");
}

/* JSON keys are always strings, but a map's keys may be numbers or booleans. */
static void unquote_key(struct reader *reader, const ta_value *type, ta_value *key)
{
    ta_value bare;
    if (!takes_text(reader, type) && !is_string(type, "any") && !is_string(type, "bytes") &&
        ta_decode(reader->spelling, ta_value, ((ta_bytes){key->as.string, key->count}), &bare) ==
            TA_OK &&
        bare.kind < TA_STRING)
        *key = bare;
}

static int order_addresses(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static void free_nothing(void *address)
{
    (void)address;
}

static bool adapt(struct reader *reader, const ta_value *type, ta_value *value, unsigned nesting);

static bool adapt_pairs(struct reader *reader, const ta_value *type, const ta_value *dict,
                        unsigned nesting)
{
    const ta_value *definition = definition_of(reader, type);
    if (is_string(type, "object") || ta_find(definition, "alternatives"))
        definition = definition_named(reader, ta_find(dict, "@type"));
    ta_list(ta_value) fields = list_under(definition, "fields");
    bool going = true;
    for (size_t i = 0; going && i < dict->count; i++) {
        ta_pair *pair = (ta_pair *)&dict->as.pairs[i];
        const ta_value *inner = type_at(fields, index_of(fields, pair->key.as.string));
        if (ta_find(type, "map")) {
            inner = ta_find(type, "map");
            unquote_key(reader, ta_find(type, "key"), &pair->key);
        }
        going = adapt(reader, ta_find(type, "key"), &pair->key, nesting) &&
                adapt(reader, inner, &pair->value, nesting);
    }
    return going;
}

/*
 * Converts the parts of a JSON value to the types that JSON lacks. A part that does not fit is left
 * for the actor to reject.
 */
static bool adapt(struct reader *reader, const ta_value *type, ta_value *value, unsigned nesting)
{
    while (nullable_of(type))
        type = nullable_of(type);
    if (!type || nesting > MAX_NESTING || is_string(type, "any"))
        return true;
    if (value->kind == TA_STRING)
        return type->kind != TA_STRING || is_string(type, "string") ||
               parse_text_form(reader, type, value);
    if (value->is_shared && tfind(value->as.items, &reader->adapted, order_addresses))
        return true;
    if (value->is_shared && !tsearch(value->as.items, &reader->adapted, order_addresses))
        return out_of_memory();
    if (value->kind == TA_DICT)
        return adapt_pairs(reader, type, value, nesting + 1);

    const ta_value *item = ta_find(type, "set") ? ta_find(type, "set") : ta_find(type, "list");
    bool going = true;
    for (size_t i = 0; going && value->kind == TA_LIST && i < value->count; i++)
        going = adapt(reader, item, (ta_value *)&value->as.items[i], nesting + 1);
    return going;
}

static const char *past_spaces(const char *in, const char *end)
{
    while (in < end && *in && strchr(" \t\r\n", *in))
        in++;
    return in;
}

/* Skips a comment or a Markdown fence. Returns `in` if none begins there. */
static const char *past_comment(const char *in, const char *end)
{
    size_t size = (size_t)(end - in);
    bool is_block = size >= 2 && memcmp(in, "/*", 2) == 0;
    bool is_line = (size >= 1 && *in == '#') || (size >= 2 && memcmp(in, "//", 2) == 0) ||
                   (size >= 3 && memcmp(in, "```", 3) == 0);
    if (!is_block && !is_line)
        return in;
    const char *closing = is_block ? "*/" : memchr(in, '\n', size) ? "\n" : "\r";
    const char *found = memmem(in + 1, size - 1, closing, strlen(closing));
    return found ? found + strlen(closing) : end;
}

/* Decides by the file's extension, or by its first character outside a comment. */
static bool is_meant_as_json(const char *file, ta_bytes text)
{
    static const char *const endings[] = {".json", ".jsonc", ".json5", ".jsonl", ".ndjson"};
    const char *ending = strrchr(file, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    const char *end = (const char *)text.data + text.size;
    const char *in = past_spaces(text.data, end);
    for (const char *next; (next = past_comment(in, end)) != in;)
        in = past_spaces(next, end);
    return in < end && (*in == '{' || *in == '[');
}

static bool read_json(struct reader *reader, const ta_value *type, ta_bytes text, const char *file,
                      ta_value *value)
{
    /* An empty file is more likely a failed export than an empty string. */
    const char *name = !file               ? "an argument is not JSON"
                       : strcmp(file, "-") ? file
                                           : "standard input";
    const char *end = (const char *)text.data + text.size;
    if (file && past_spaces(text.data, end) == end)
        return !print_error(EXIT_FAILED, "%s is empty", name);

    int status = ta_decode(reader->json, ta_value, text, value);
    if (status == TA_OK) {
        ta_value *kept = ta_keep(NULL, ta_value, *value);
        if (!kept)
            return out_of_memory();
        reader->kept[reader->kept_count++] = kept;
        *value = *kept;
        return true;
    }
    /* Malformed JSON must not be sent as a string if JSON was clearly meant. */
    if (status == TA_ENOMEM || (type && type->kind == TA_DICT) ||
        (file && is_meant_as_json(file, text)))
        return !print_error(EXIT_FAILED, "%s: %s", name, ta_codec_error(reader->json)->message);
    *value = ta_text(text.data, text.size);
    return true;
}

static bool read_word(struct reader *reader, const ta_value *type, const char *word,
                      ta_value *value)
{
    if (nullable_of(type) && strcmp(word, "null") == 0) {
        *value = ta_nil();
        return true;
    }
    while (nullable_of(type))
        type = nullable_of(type);

    bool is_bytes = is_string(type, "bytes");
    const char *file = word[0] == '@' && word[1] != '@' ? word + 1 : NULL;
    word += word[0] == '@';
    ta_bytes text = {word, strlen(word)};
    if (file && !read_file(reader->target->cx, file, !is_bytes, &text))
        return false;

    *value = is_bytes ? ta_binary(text.data, text.size) : ta_text(text.data, text.size);
    if (!is_bytes && !takes_text(reader, type) && !read_json(reader, type, text, file, value))
        return false;
    return adapt(reader, type, value, 0);
}

/*
 * For "name=...", returns that parameter's index and skips the name. Otherwise returns the count.
 */
static size_t take_name(ta_ctx *cx, ta_list(ta_value) parameters, const char **word)
{
    const char *sign = strchr(*word, '=');
    if (!sign)
        return parameters.count;
    size_t index = index_of(parameters, ta_fmt(cx, "%.*s", (int)(sign - *word), *word));
    if (index < parameters.count)
        *word = sign + 1;
    return index;
}

/* Assigns each word to a parameter. Unnamed words fill the remaining parameters in order. */
static bool place_words(ta_ctx *cx, ta_list(ta_value) parameters, char **words, size_t count,
                        const char **placed)
{
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        size_t index = take_name(cx, parameters, &word);
        if (index < parameters.count && placed[index])
            return !print_error(EXIT_FAILED, "%s sets a parameter a second time", words[i]);
        if (index < parameters.count)
            placed[index] = word;
    }
    for (size_t i = 0, next = 0; i < count; i++) {
        const char *word = words[i];
        if (take_name(cx, parameters, &word) < parameters.count)
            continue;
        while (placed[next])
            next++;
        placed[next] = word;
    }
    return true;
}

/* Arguments are sent as a list. They are sent by name if one is skipped, or a route needs names. */
static bool read_all(struct reader *reader, char **words, size_t count, ta_value *arguments)
{
    ta_ctx *cx = reader->target->cx;
    ta_list(ta_value) parameters = list_under(reader->target->method, "params");
    size_t places = count + parameters.count;
    const char **placed = ta_scratch(cx, places * sizeof *placed);
    ta_value *items = ta_scratch(cx, count * sizeof *items);
    ta_pair *pairs = ta_scratch(cx, count * sizeof *pairs);
    if (!placed || !items || !pairs)
        return out_of_memory();
    memset((void *)placed, 0, places * sizeof *placed);
    if (!place_words(cx, parameters, words, count, placed))
        return false;

    bool are_named = reader->target->names_arguments;
    if (are_named && count > parameters.count)
        return !print_error(EXIT_FAILED, "%s takes at most %zu arguments", reader->target->name,
                            parameters.count);
    *arguments = are_named ? ta_dict(pairs, count) : ta_array(items, count);
    for (size_t place = 0, done = 0; done < count; place++) {
        if (!placed[place]) {
            *arguments = ta_dict(pairs, count);
            continue;
        }
        if (!read_word(reader, type_at(parameters, place), placed[place], &items[done]))
            return false;
        const ta_value *name =
            place < parameters.count ? ta_find(&parameters.items[place], "name") : NULL;
        pairs[done] = (ta_pair){name ? *name : ta_nil(), items[done]};
        done++;
    }
    return true;
}

ta_value *read_arguments(const struct target *target, char **words, size_t count)
{
    ta_codec_options options = {.format = TA_JSON};
    struct reader reader = {target,
                            ta_codec_open(&options),
                            ta_codec_open(&options),
                            ta_scratch(target->cx, count * sizeof(void *)),
                            0,
                            NULL};
    ta_value arguments = ta_nil();
    bool opened = (reader.json && reader.spelling && reader.kept) || out_of_memory();
    bool read = opened && read_all(&reader, words, count, &arguments);
    ta_value *kept = read ? ta_keep(target->cx, ta_value, arguments) : NULL;
    if (read && !kept)
        out_of_memory();

    while (reader.kept_count > 0)
        ta_drop(NULL, reader.kept[--reader.kept_count]);
    tdestroy(reader.adapted, free_nothing);
    ta_codec_close(reader.json);
    ta_codec_close(reader.spelling);
    return kept;
}
