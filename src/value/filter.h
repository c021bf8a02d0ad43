/*
 * The class filter decides which structs the input may instantiate. types.h describes the rules.
 *
 * - It is consulted before the struct is allocated.
 * - A name from the input is only ever looked up in the program's own tables.
 */
#ifndef VALUE_FILTER_H
#define VALUE_FILTER_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"

#include <tellask/types.h>

/* A zeroed struct has no rules, and knows no types. */
struct filter {
    char *allow; /* NULL if none was given */
    char *deny;
    struct buffer known; /* the listed structs, then the reachable ones */
    size_t listed;
    bool denies_known;
};

/* On failure there is nothing to free. */
int tai_filter_open(struct filter *filter, const ta_filter *given, struct error *error);
int tai_filter_open_for(struct filter *filter, const ta_filter *given, const ta_behavior *behavior,
                        struct error *error);
void tai_filter_close(struct filter *filter);

/* `copy` must be zeroed. Returns false if memory runs out. Close the copy in either case. */
bool tai_filter_copy(struct filter *copy, const struct filter *filter);

/* These set the reachable types that the filter knows. They return false if memory runs out. */
bool tai_filter_reach(struct filter *filter, const ta_type *type);
bool tai_filter_reach_behavior(struct filter *filter, const ta_behavior *behavior);

static inline bool filter_has_rules(const struct filter *filter)
{
    return filter->allow || filter->deny;
}

/* These return false or NULL, with the error set, if the filter denies the type. */

/* Checks a struct that the program's own declaration calls for. */
bool tai_filter_check_declared(const struct filter *filter, const ta_type *type,
                               struct error *error);

/* Checks a name that the input chose. `type` is the struct with that name, or NULL. */
bool tai_filter_check_chosen(const struct filter *filter, const void *name, size_t size,
                             const ta_type *type, struct error *error);

const ta_type *tai_filter_choose(const struct filter *filter, const void *name, size_t size,
                                 struct error *error);

#endif
