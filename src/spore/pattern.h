/*
 * Lua's patterns, matched a bounded number of steps at a time.
 *
 * Lua's own matcher recurses in C and can take exponential time, and no hook can interrupt it. This
 * one keeps all its state in a pattern_match, so it can be metered and paused.
 *
 * - Classes are those of ASCII, whatever the locale.
 * - A malformed pattern is refused even if no match would reach the fault.
 */
#ifndef SPORE_PATTERN_H
#define SPORE_PATTERN_H

#include "base/compiler.h"

enum { MAX_CAPTURES = 32 };

struct pattern_item {
    uint64_t set[4];
    uint8_t kind;
    uint8_t first; /* of a balanced pair; or the capture that is repeated */
    uint8_t second;
    size_t start; /* the subject's offset at which the current attempt reached this item */
    size_t count; /* how many bytes the item has matched */
};

struct pattern_match {
    const uint8_t *subject;
    size_t size;
    size_t start; /* of the current attempt, or of the match that was found */
    size_t end;
    size_t refused_end;
    size_t next; /* the index of the next item */
    bool backs_up;
    bool is_anchored;
    unsigned capture_count;
    uint32_t opens[MAX_CAPTURES];
    uint32_t closes[MAX_CAPTURES];
    size_t item_count;
    struct pattern_item items[];
};

static inline size_t match_bytes(size_t pattern_size)
{
    return sizeof(struct pattern_match) + pattern_size * sizeof(struct pattern_item);
}

/* Returns NULL, or a message that says what is wrong with the pattern. */
const char *tai_pattern_compile(struct pattern_match *match, const char *pattern, size_t size,
                                bool may_anchor);

/* Starts a search at `start`, for a match that does not end at `refused_end`. */
void tai_pattern_begin(struct pattern_match *match, size_t start, size_t refused_end);

enum match_outcome { MATCH_FOUND, MATCH_NONE, MATCH_UNDECIDED };

/* Runs about `steps` steps, plus at most one pass over the subject. Adds the steps to `work`. */
enum match_outcome tai_pattern_run(struct pattern_match *match, size_t steps, size_t *work);

struct capture {
    size_t start;
    size_t size;
    bool is_position;
};

struct capture tai_pattern_capture(const struct pattern_match *match, unsigned index);

#endif
