/*
 * Escapes untrusted names for TypeScript source.
 */
#include "names.h"

#include "../target.h"

#include <stdlib.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_small(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_letter_or_digit(char c)
{
    return is_small(c) || (c >= 'A' && c <= 'Z') || is_digit(c);
}

static bool is_word(const ta_value *name)
{
    for (size_t i = 0; i < name->count; i++)
        if (!is_letter_or_digit(name->as.string[i]) && name->as.string[i] != '_')
            return false;
    return name->count > 0 && !is_digit(name->as.string[0]);
}

static bool is_reserved(const ta_value *name)
{
    static const char *const words[] = {
        "arguments", "await",      "break",   "case",    "catch",      "class",     "const",
        "continue",  "debugger",   "default", "delete",  "do",         "else",      "enum",
        "eval",      "export",     "extends", "false",   "finally",    "for",       "function",
        "if",        "implements", "import",  "in",      "instanceof", "interface", "let",
        "new",       "null",       "package", "private", "protected",  "public",    "return",
        "static",    "super",      "switch",  "this",    "throw",      "true",      "try",
        "typeof",    "var",        "void",    "while",   "with",       "yield",     NULL};
    for (size_t i = 0; words[i]; i++)
        if (is_string(name, words[i]))
            return true;
    return false;
}

/* The decoder has checked that a string is UTF-8. */
static unsigned next_character(const ta_value *name, size_t *at)
{
    const unsigned char *bytes = name->as.bytes;
    unsigned first = bytes[(*at)++];
    if (first < 0x80)
        return first;
    unsigned more = 1U + (first >= 0xe0) + (first >= 0xf0);
    unsigned character = first & (0x3fU >> more);
    for (; more > 0 && *at < name->count; more--)
        character = character << 6 | (bytes[(*at)++] & 0x3fU);
    return character;
}

void put_literal(FILE *out, const ta_value *name)
{
    fputc('"', out);
    for (size_t at = 0; at < name->count;) {
        unsigned character = next_character(name, &at);
        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", (int)character);
        else if (character >= 0x20 && character < 0x7f)
            fputc((int)character, out);
        else
            fprintf(out, character > 0xffff ? "\\u{%x}" : "\\u%04x", character);
    }
    fputc('"', out);
}

/* A bare `new` would declare a constructor. */
void put_property(FILE *out, const ta_value *name)
{
    if (is_word(name) && !is_string(name, "new"))
        fwrite(name->as.string, 1, name->count, out);
    else
        put_literal(out, name);
}

void put_parameter(FILE *out, const ta_value *name, size_t index)
{
    bool is_shown = name && is_word(name);
    if (is_shown)
        fwrite(name->as.string, 1, name->count, out);
    if (!is_shown || is_reserved(name))
        fprintf(out, "$%zu", index + 1);
}

char *pascal_case(const ta_value *name)
{
    char *text = malloc((size_t)name->count + 2);
    if (!text)
        return NULL;
    size_t size = 0;
    for (size_t i = 0; i < name->count; i++) {
        char c = name->as.string[i];
        bool begins_word = i == 0 || !is_letter_or_digit(name->as.string[i - 1]);
        if (size == 0 && is_digit(c))
            text[size++] = '_';
        if (is_letter_or_digit(c))
            text[size++] = (char)(begins_word && is_small(c) ? c - 'a' + 'A' : c);
    }
    if (size == 0)
        text[size++] = '_';
    text[size] = '\0';
    return text;
}
