#include "notation.h"

char whereabouts[512];

/* Labels are single letters. Those of numbers and those of shared values are apart. */
static struct {
    bool is_bound[128];
    uint32_t numbers[128];
    ta_value shared[128];
    void *blocks[1024];
    size_t block_count;
} known;

const char *text_at(const ta_value *step, const char *key)
{
    const ta_value *text = ta_find(step, key);
    return text && text->kind == TA_STRING ? text->as.string : "";
}

bool says(const ta_value *step, const char *key, const char *text)
{
    return strcmp(text_at(step, key), text) == 0;
}

static size_t index_of(const ta_value *label)
{
    return (size_t)label->as.string[0] % 128;
}

uint32_t number_for(const ta_value *number_or_label)
{
    if (number_or_label->kind != TA_STRING)
        return (uint32_t)number_or_label->as.integer;
    check(known.is_bound[index_of(number_or_label)], "the label has no number");
    return known.numbers[index_of(number_or_label)];
}

uint32_t number_at(const ta_value *step, const char *key)
{
    return ta_find(step, key) ? number_for(ta_find(step, key)) : 0;
}

bool bind_label(const ta_value *number_or_label, uint32_t number)
{
    if (number_or_label->kind == TA_STRING && !known.is_bound[index_of(number_or_label)]) {
        known.is_bound[index_of(number_or_label)] = true;
        known.numbers[index_of(number_or_label)] = number;
    }
    return number_for(number_or_label) == number;
}

static void *allocate(size_t size)
{
    void *block = calloc(1, size + 1);
    check(block && known.block_count < COUNT(known.blocks), "the vector has too many values");
    return known.blocks[known.block_count++] = block;
}

void forget_vector(void)
{
    while (known.block_count > 0)
        free(known.blocks[--known.block_count]);
    memset(&known, 0, sizeof known);
}

static ta_value bytes_of(const ta_value *digits)
{
    ta_bytes bytes = unhex(digits->as.string);
    return ta_binary(memcpy(allocate(bytes.size), bytes.data, bytes.size), bytes.size);
}

/* Its label, if it has one, is known before its items are read, so that they can lead back. */
static ta_value container_of(const ta_value *notation, const ta_value *label)
{
    const ta_value *entries = ta_find(notation, "$map");
    size_t count = entries ? entries->count : notation->count;
    void *children = allocate(count * sizeof(ta_pair));
    ta_value value =
        notation->kind == TA_LIST ? ta_array(children, count) : ta_dict(children, count);
    if (label)
        known.shared[index_of(label)] = value;
    for (size_t i = 0; i < count; i++) {
        const ta_value *entry = entries ? entries->as.items[i].as.items : NULL;
        if (notation->kind == TA_LIST)
            ((ta_value *)children)[i] = value_of(&notation->as.items[i]);
        else if (entry)
            ((ta_pair *)children)[i] = (ta_pair){value_of(&entry[0]), value_of(&entry[1])};
        else if (ta_find(notation, "$actor") || ta_find(notation, "$stream"))
            ((ta_pair *)children)[i] = (ta_pair){notation->as.pairs[i].key,
                                                 ta_int(number_for(&notation->as.pairs[i].value))};
        else
            ((ta_pair *)children)[i] =
                (ta_pair){notation->as.pairs[i].key, value_of(&notation->as.pairs[i].value)};
    }
    return value;
}

ta_value value_of(const ta_value *notation)
{
    if (notation->kind != TA_DICT || notation->count != 1)
        return notation->kind >= TA_LIST ? container_of(notation, NULL) : *notation;
    const ta_value *inner = &notation->as.pairs[0].value;
    const ta_value *parts = inner->as.items;
    if (ta_find(notation, "$int"))
        return inner->as.string[0] == '-' ? ta_int(strtoll(inner->as.string, NULL, 10))
                                          : ta_uint(strtoull(inner->as.string, NULL, 10));
    if (ta_find(notation, "$float"))
        return ta_float(strtod(inner->as.string, NULL));
    if (ta_find(notation, "$bytes"))
        return bytes_of(inner);
    if (ta_find(notation, "$time"))
        return ta_timestamp(parts[0].as.integer, number_for(&parts[1]));
    if (ta_find(notation, "$ext")) {
        ta_value data = bytes_of(&parts[1]);
        return ta_ext((int8_t)parts[0].as.integer, data.as.bytes, data.count);
    }
    if (ta_find(notation, "$repeat")) {
        size_t size = number_for(&parts[1]);
        return ta_text(memset(allocate(size), parts[0].as.string[0], size), size);
    }
    if (ta_find(notation, "$share"))
        return container_of(&parts[1], &parts[0]);
    return ta_find(notation, "$same") ? known.shared[index_of(inner)]
                                      : container_of(notation, NULL);
}

void check_value(const ta_value *value, const ta_value *notation)
{
    ta_value expected = value_of(notation);
    check(ta_equal(ta_value, value, &expected), "the value is %s", json_of(ta_value, *value));
}
