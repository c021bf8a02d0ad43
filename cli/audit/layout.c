/*
 * Splits the ids into fields and columns.
 */
#include "layout.h"

#include "memory.h"
#include "statistics.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_COLUMNS = 2 * MAX_ID_SIZE, MAX_LABELS = 16 };

/* One piece of each id. */
struct pieces {
    struct span *spans;
    size_t count;
    size_t shortest;
    size_t longest;
};

static void measure(struct pieces *pieces)
{
    pieces->shortest = MAX_ID_SIZE;
    pieces->longest = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        size_t size = pieces->spans[i].size;
        pieces->shortest = size < pieces->shortest ? size : pieces->shortest;
        pieces->longest = size > pieces->longest ? size : pieces->longest;
    }
}

static unsigned char byte_at(struct span span, size_t offset, bool from_end)
{
    return span.bytes[from_end ? span.size - 1 - offset : offset];
}

static bool is_fixed(const struct pieces *pieces, size_t offset, bool from_end)
{
    if (offset >= pieces->shortest)
        return false;
    for (size_t i = 1; i < pieces->count; i++)
        if (byte_at(pieces->spans[i], offset, from_end) !=
            byte_at(pieces->spans[0], offset, from_end))
            return false;
    return true;
}

/* Removes the common prefix or suffix, and returns its size. */
static size_t cut_fixed(struct pieces *pieces, bool from_end)
{
    measure(pieces);
    size_t size = 0;
    while (is_fixed(pieces, size, from_end))
        size++;
    for (size_t i = 0; i < pieces->count; i++) {
        pieces->spans[i].bytes += from_end ? 0 : size;
        pieces->spans[i].size -= size;
    }
    measure(pieces);
    return size;
}

/* Base64's padding depends only on the length. If "=" also occurs earlier, it is a digit. */
static void cut_padding(struct pieces *pieces)
{
    for (size_t i = 0; i < pieces->count; i++)
        for (size_t j = 1; j < pieces->spans[i].size; j++)
            if (pieces->spans[i].bytes[j - 1] == '=' && pieces->spans[i].bytes[j] != '=')
                return;
    for (size_t i = 0; i < pieces->count; i++)
        while (pieces->spans[i].size > 0 && byte_at(pieces->spans[i], 0, true) == '=')
            pieces->spans[i].size--;
}

/* Returns the number of fields. */
static size_t find_separators(const struct pieces *pieces, bool separates[MAX_RADIX])
{
    uint16_t in_first[MAX_RADIX] = {0};
    for (size_t j = 0; j < pieces->spans[0].size; j++)
        in_first[pieces->spans[0].bytes[j]]++;

    size_t fields = 1;
    for (int byte = 0; byte < MAX_RADIX; byte++) {
        bool is_even = in_first[byte] && !isalnum(byte) && fields + in_first[byte] <= MAX_FIELDS;
        for (size_t i = 1; is_even && i < pieces->count; i++) {
            size_t count = 0;
            for (size_t j = 0; j < pieces->spans[i].size; j++)
                count += pieces->spans[i].bytes[j] == byte;
            is_even = count == in_first[byte];
        }
        separates[byte] = is_even;
        fields += is_even ? in_first[byte] : 0;
    }
    return fields;
}

static void take_field(struct pieces *rest, const bool separates[MAX_RADIX], struct pieces *field)
{
    for (size_t i = 0; i < rest->count; i++) {
        struct span *span = &rest->spans[i];
        size_t size = 0;
        while (size < span->size && !separates[span->bytes[size]])
            size++;
        field->spans[i] = (struct span){span->bytes, size};
        size += size < span->size;
        *span = (struct span){span->bytes + size, span->size - size};
    }
}

/* A label has a few frequent values, such as the names of the servers behind a load balancer. */
static bool is_label(const struct pieces *pieces)
{
    struct span labels[MAX_LABELS];
    size_t count = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        struct span span = pieces->spans[i];
        size_t j = 0;
        while (j < count &&
               (labels[j].size != span.size || memcmp(labels[j].bytes, span.bytes, span.size) != 0))
            j++;
        if (j == MAX_LABELS)
            return false;
        if (j == count)
            labels[count++] = span;
    }
    return count * 5 <= pieces->count;
}

/*
 * A random number below some bound has biased leading digits. Returns how many to exclude, so that
 * the sample cannot show the bias of the next. Returns 0 if the field is not such a number.
 */
static size_t leading_edge(const struct pieces *pieces, unsigned radix)
{
    bool seen[MAX_RADIX] = {false};
    unsigned firsts = 0;
    for (size_t i = 0; pieces->shortest > 0 && i < pieces->count; i++) {
        firsts += !seen[pieces->spans[i].bytes[0]];
        seen[pieces->spans[i].bytes[0]] = true;
    }
    bool is_binary = (radix & (radix - 1)) == 0;
    if (is_binary)
        return pieces->shortest < pieces->longest;
    if (pieces->shortest == pieces->longest && firsts == radix && radix != 10)
        return 0;
    return 1 + (size_t)ceil(log((double)pieces->count) / 2 / log(radix));
}

/* A position may use only part of the alphabet, like a UUID's variant or base64's last digit. */
static void find_choices(struct column *column)
{
    unsigned radix = column->field->alphabet.radix;
    unsigned seen = 0;
    for (unsigned digit = 0; digit < radix; digit++)
        seen += column->counts[digit] > 0;
    bool is_narrow =
        seen > 0 &&
        log_choose(radix, seen) + (double)column->plain * log((double)seen / radix) < log(1e-6);
    for (unsigned digit = 0; digit < radix; digit++)
        column->allows[digit] = !is_narrow || column->counts[digit] > 0;
    column->choices = is_narrow ? seen : radix;
}

static bool is_scattered(const struct column *column)
{
    enum { MANY_GAPS = 3 };
    unsigned runs = 0;
    for (unsigned digit = 0; digit < column->field->alphabet.radix; digit++)
        runs += column->allows[digit] && (digit == 0 || !column->allows[digit - 1]);
    return runs > MANY_GAPS;
}

/* Fixed bits can explain a few positions that skip digits. More such positions are a flaw. */
static void refuse_scattered_choices(struct column *columns, size_t count)
{
    enum { EXPLAINED = 3 };
    size_t scattered = 0;
    for (size_t i = 0; i < count; i++)
        scattered += is_scattered(&columns[i]);
    for (size_t i = 0; scattered > EXPLAINED && i < count; i++) {
        if (!is_scattered(&columns[i]))
            continue;
        columns[i].choices = columns[i].field->alphabet.radix;
        for (unsigned digit = 0; digit < columns[i].choices; digit++)
            columns[i].allows[digit] = true;
    }
}

static void fill_column(struct column *column, const struct pieces *pieces, size_t from_end,
                        size_t edge)
{
    const struct alphabet *alphabet = &column->field->alphabet;
    /* How many bits the last digit of base32 or base64 holds depends on the length. */
    bool is_short_digit = from_end == 0 && pieces->shortest < pieces->longest &&
                          (alphabet->radix == 32 || alphabet->radix == 64);
    column->cells = allocate(pieces->count, sizeof *column->cells);
    for (size_t i = 0; i < pieces->count; i++) {
        struct span span = pieces->spans[i];
        if (from_end >= span.size) {
            column->cells[i] = CELL_ABSENT;
            continue;
        }
        uint8_t digit = alphabet->digit_of[byte_at(span, from_end, true)];
        bool is_edge = is_short_digit || span.size - 1 - from_end < edge;
        column->cells[i] = is_edge ? digit | CELL_EDGE : digit;
        column->present++;
        column->plain += !is_edge;
        column->counts[digit] += !is_edge;
    }
    find_choices(column);
}

static double bits_of_length(const struct pieces *pieces)
{
    size_t *counts = allocate(pieces->longest + 1, sizeof *counts);
    for (size_t i = 0; i < pieces->count; i++)
        counts[pieces->spans[i].size]++;
    double bits = shannon_entropy(counts, pieces->longest + 1);
    free(counts);
    return bits;
}

static bool add_field(struct layout *layout, const struct pieces *pieces)
{
    size_t max = layout->column_count + pieces->longest;
    if (max > MAX_COLUMNS || max * pieces->count > MAX_SAMPLE_BYTES)
        return false;
    layout->columns = resize(layout->columns, max, sizeof *layout->columns);

    bool seen[MAX_RADIX] = {false};
    for (size_t from_end = 0; from_end < pieces->longest; from_end++) {
        if (is_fixed(pieces, from_end, true))
            continue;
        for (size_t i = 0; i < pieces->count; i++)
            if (from_end < pieces->spans[i].size)
                seen[byte_at(pieces->spans[i], from_end, true)] = true;
    }
    struct field *field = &layout->fields[layout->field_count++];
    alphabet_find(&field->alphabet, seen);
    field->first_column = layout->column_count;
    field->length_bits = bits_of_length(pieces);

    size_t edge = leading_edge(pieces, field->alphabet.radix);
    for (size_t from_end = pieces->longest; from_end-- > 0;) {
        if (is_fixed(pieces, from_end, true))
            continue;
        struct column *column = &layout->columns[layout->column_count++];
        *column =
            (struct column){.field = field, .position = layout->width + pieces->longest - from_end};
        fill_column(column, pieces, from_end, edge);
        field->column_count++;
    }
    refuse_scattered_choices(&layout->columns[field->first_column], field->column_count);
    return true;
}

bool layout_find(struct layout *layout, const struct sample *sample)
{
    size_t rows = sample->count;
    struct pieces rest = {.spans = allocate(rows, sizeof *rest.spans), .count = rows};
    struct pieces field = {.spans = allocate(rows, sizeof *field.spans), .count = rows};
    memcpy(rest.spans, sample->ids, rows * sizeof *rest.spans);

    *layout = (struct layout){.rows = rows, .width = cut_fixed(&rest, false)};
    size_t ending = cut_fixed(&rest, true);
    bool separates[MAX_RADIX];
    size_t fields = find_separators(&rest, separates);
    layout->fields = allocate(fields, sizeof *layout->fields);

    bool fits = true;
    for (size_t i = 0; fits && i < fields; i++) {
        take_field(&rest, separates, &field);
        layout->width += cut_fixed(&field, false);
        cut_padding(&field);
        size_t fixed_end = cut_fixed(&field, true);
        if (fields > 1 && (i == 0 || i == fields - 1) && is_label(&field))
            layout->label_width += field.longest;
        else if (field.longest > 0)
            fits = add_field(layout, &field);
        layout->width += field.longest + fixed_end + (i + 1 < fields ? 1 : ending);
    }
    free(rest.spans);
    free(field.spans);
    return fits;
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->column_count; i++)
        free(layout->columns[i].cells);
    free(layout->columns);
    free(layout->fields);
}
