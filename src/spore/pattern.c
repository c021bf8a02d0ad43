#include "spore/pattern.h"

enum item_kind {
    ITEM_ONE,
    ITEM_OPTIONAL,
    ITEM_ANY_NUMBER,
    ITEM_SOME,
    ITEM_FEWEST,
    ITEM_MARK, /* a parenthesis */
    ITEM_END,
    ITEM_BALANCED,
    ITEM_FRONTIER,
    ITEM_AGAIN
};

enum { UNCLOSED = INT32_MAX };

/* Sets of bytes. */

static bool set_has(const uint64_t *set, uint8_t byte)
{
    return set[byte / 64] >> byte % 64 & 1;
}

static void add_range(uint64_t *set, unsigned low, unsigned high)
{
    for (unsigned word = low / 64; low <= high && word <= high / 64; word++)
        set[word] |= (word == low / 64 ? UINT64_MAX << low % 64 : UINT64_MAX) &
                     (word == high / 64 ? UINT64_MAX >> (63 - high % 64) : UINT64_MAX);
}

static void add_set(uint64_t *set, const uint64_t *more, bool is_inverted)
{
    for (size_t i = 0; i < 4; i++)
        set[i] |= is_inverted ? ~more[i] : more[i];
}

/* Adds what follows a percent sign: a class, or a literal byte. */
static void add_escape(uint64_t *set, uint8_t letter)
{
    static const struct {
        uint8_t letter;
        uint8_t size;
        uint8_t ranges[9];
    } classes[] = {
        {'a', 4, "AZaz"},   {'c', 4, "\0\37\177\177"}, {'d', 2, "09"},   {'g', 2, "!~"},
        {'l', 2, "az"},     {'p', 8, "!/:@[`{~"},      {'u', 2, "AZ"},   {'s', 4, "\t\r  "},
        {'w', 6, "09AZaz"}, {'x', 6, "09AFaf"},        {'z', 2, "\0\0"},
    };
    for (size_t i = 0; i < count_of(classes); i++) {
        if (classes[i].letter != (letter | 0x20))
            continue;
        uint64_t members[4] = {0};
        for (size_t k = 0; k < classes[i].size; k += 2)
            add_range(members, classes[i].ranges[k], classes[i].ranges[k + 1]);
        add_set(set, members, letter != classes[i].letter);
        return;
    }
    add_range(set, letter, letter);
}

/* Compiling. Each reader moves `at` past what it has read, or sets `problem`. */

struct pattern_reader {
    const uint8_t *at;
    const uint8_t *end;
    const char *problem;
};

static int peek(const struct pattern_reader *in, size_t ahead)
{
    return (size_t)(in->end - in->at) > ahead ? in->at[ahead] : -1;
}

static void read_brackets(struct pattern_reader *in, uint64_t *set)
{
    bool is_inverted = peek(in, 1) == '^';
    in->at += is_inverted ? 2 : 1;
    size_t size = 0;
    while (peek(in, size) >= 0 && (size == 0 || peek(in, size) != ']'))
        size += peek(in, size) == '%' ? 2 : 1;
    if (peek(in, size) < 0) {
        in->problem = "malformed pattern (missing ']')";
        return;
    }
    uint64_t members[4] = {0};
    for (size_t i = 0; i < size; i++) {
        if (in->at[i] == '%') {
            add_escape(members, in->at[++i]);
        } else if (i + 2 < size && in->at[i + 1] == '-') {
            add_range(members, in->at[i], in->at[i + 2]);
            i += 2;
        } else {
            add_range(members, in->at[i], in->at[i]);
        }
    }
    add_set(set, members, is_inverted);
    in->at += size + 1;
}

static void read_single(struct pattern_reader *in, struct pattern_item *item)
{
    if (*in->at == '[') {
        read_brackets(in, item->set);
    } else if (*in->at == '%' && peek(in, 1) < 0) {
        in->problem = "malformed pattern (ends with '%')";
    } else if (*in->at == '%') {
        add_escape(item->set, in->at[1]);
        in->at += 2;
    } else {
        uint8_t byte = *in->at++;
        add_range(item->set, byte == '.' ? 0 : byte, byte == '.' ? 255 : byte);
    }
    static const char repeats[] = "?*+-";
    const char *repeat = peek(in, 0) > 0 ? strchr(repeats, *in->at) : NULL;
    item->kind = (uint8_t)(repeat ? ITEM_OPTIONAL + (repeat - repeats) : ITEM_ONE);
    in->at += repeat != NULL;
}

static void read_parenthesis(struct pattern_reader *in, struct pattern_match *match)
{
    uint32_t here = (uint32_t)match->item_count;
    unsigned count = match->capture_count;
    if (*in->at++ == ')') {
        while (count > 0 && match->closes[count - 1] != UNCLOSED)
            count--;
        if (count == 0)
            in->problem = "invalid pattern capture";
        else
            match->closes[count - 1] = here;
    } else if (count == MAX_CAPTURES) {
        in->problem = "too many captures";
    } else {
        bool is_position = peek(in, 0) == ')';
        in->at += is_position;
        match->opens[count] = here;
        match->closes[count] = is_position ? here : UNCLOSED;
        match->capture_count++;
    }
}

static void read_item(struct pattern_reader *in, struct pattern_match *match,
                      struct pattern_item *item)
{
    int escaped = *in->at == '%' ? peek(in, 1) : -1;
    if (*in->at == '(' || *in->at == ')') {
        item->kind = ITEM_MARK;
        read_parenthesis(in, match);
    } else if (*in->at == '$' && peek(in, 1) < 0) {
        item->kind = ITEM_END;
        in->at++;
    } else if (escaped == 'b' && peek(in, 3) < 0) {
        in->problem = "malformed pattern (missing arguments to '%b')";
    } else if (escaped == 'b') {
        *item =
            (struct pattern_item){.kind = ITEM_BALANCED, .first = in->at[2], .second = in->at[3]};
        in->at += 4;
    } else if (escaped == 'f' && peek(in, 2) != '[') {
        in->problem = "missing '[' after '%f' in pattern";
    } else if (escaped == 'f') {
        item->kind = ITEM_FRONTIER;
        in->at += 2;
        read_brackets(in, item->set);
    } else if (escaped >= '0' && escaped <= '9') {
        *item = (struct pattern_item){.kind = ITEM_AGAIN, .first = (uint8_t)(escaped - '1')};
        if (item->first >= match->capture_count || match->closes[item->first] == UNCLOSED)
            in->problem = "invalid capture index in pattern";
        in->at += 2;
    } else {
        read_single(in, item);
    }
}

const char *tai_pattern_compile(struct pattern_match *match, const char *pattern, size_t size,
                                bool may_anchor)
{
    struct pattern_reader in = {(const uint8_t *)pattern, (const uint8_t *)pattern + size, NULL};
    match->is_anchored = may_anchor && peek(&in, 0) == '^';
    in.at += match->is_anchored;
    match->capture_count = 0;
    for (match->item_count = 0; in.at < in.end && !in.problem; match->item_count++) {
        struct pattern_item *item = &match->items[match->item_count];
        *item = (struct pattern_item){0};
        read_item(&in, match, item);
    }
    for (unsigned i = 0; !in.problem && i < match->capture_count; i++)
        if (match->closes[i] == UNCLOSED)
            return "unfinished capture";
    return in.problem;
}

/* Matching. */

struct capture tai_pattern_capture(const struct pattern_match *match, unsigned index)
{
    size_t start = match->items[match->opens[index]].start;
    return (struct capture){start, match->items[match->closes[index]].start - start,
                            match->opens[index] == match->closes[index]};
}

static bool take_run(const struct pattern_match *match, struct pattern_item *item, size_t most)
{
    const uint8_t *from = match->subject + item->start;
    size_t count = 0;
    for (most = size_min(most, match->size - item->start);
         count < most && set_has(item->set, from[count]);)
        count++;
    item->count = count;
    return count > 0;
}

static bool take_balanced(const struct pattern_match *match, struct pattern_item *item)
{
    const uint8_t *from = match->subject + item->start;
    size_t left = match->size - item->start;
    if (left == 0 || from[0] != item->first)
        return false;
    size_t depth = 1;
    for (item->count = 1; depth > 0 && item->count < left; item->count++) {
        if (from[item->count] == item->second)
            depth--;
        else if (from[item->count] == item->first)
            depth++;
    }
    return depth == 0;
}

static bool take_again(const struct pattern_match *match, struct pattern_item *item)
{
    struct capture earlier = tai_pattern_capture(match, item->first);
    if (earlier.is_position || earlier.size > match->size - item->start)
        return false;
    item->count = earlier.size;
    return memcmp(match->subject + earlier.start, match->subject + item->start, earlier.size) == 0;
}

/* Tries the item's first choice. Even after a failure, `count` says how far it looked. */
static bool take_first(const struct pattern_match *match, struct pattern_item *item)
{
    size_t at = item->start;
    switch (item->kind) {
    case ITEM_ONE:
        return take_run(match, item, 1);
    case ITEM_SOME:
        return take_run(match, item, SIZE_MAX);
    case ITEM_OPTIONAL:
    case ITEM_ANY_NUMBER:
        take_run(match, item, item->kind == ITEM_OPTIONAL ? 1 : SIZE_MAX);
        return true;
    case ITEM_END:
        return at == match->size;
    case ITEM_BALANCED:
        return take_balanced(match, item);
    case ITEM_FRONTIER:
        return !set_has(item->set, at > 0 ? match->subject[at - 1] : 0) &&
               set_has(item->set, at < match->size ? match->subject[at] : 0);
    case ITEM_AGAIN:
        return take_again(match, item);
    default:
        return true;
    }
}

static bool take_another(const struct pattern_match *match, struct pattern_item *item)
{
    if (item->kind == ITEM_FEWEST) {
        size_t at = item->start + item->count++;
        return at < match->size && set_has(item->set, match->subject[at]);
    }
    bool is_greedy = item->kind >= ITEM_OPTIONAL && item->kind <= ITEM_SOME;
    return is_greedy && item->count-- > (item->kind == ITEM_SOME);
}

void tai_pattern_begin(struct pattern_match *match, size_t start, size_t refused_end)
{
    match->start = match->end = start;
    match->refused_end = refused_end;
    match->next = 0;
    match->backs_up = false;
}

enum match_outcome tai_pattern_run(struct pattern_match *match, size_t steps, size_t *work)
{
    for (size_t last = *work + steps; *work < last; ++*work) {
        bool is_whole = !match->backs_up && match->next == match->item_count;
        if (is_whole && match->end != match->refused_end)
            return MATCH_FOUND;
        if (is_whole || (match->backs_up && match->next == 0)) {
            if (match->is_anchored || match->start >= match->size)
                return MATCH_NONE;
            tai_pattern_begin(match, match->start + 1, match->refused_end);
            continue;
        }
        struct pattern_item *item = &match->items[match->next -= match->backs_up];
        if (match->backs_up) {
            match->backs_up = !take_another(match, item);
        } else {
            item->start = match->end;
            item->count = 0;
            match->backs_up = !take_first(match, item);
            *work += item->count / 4;
        }
        match->end = item->start + item->count;
        match->next += !match->backs_up;
    }
    return MATCH_UNDECIDED;
}
