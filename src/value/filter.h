/*
 * The class filter: which structs the input may make us build. types.h has the rules.
 *
 * - It is consulted before the struct's memory is taken.
 * - A name that the input gives is only ever looked up among the program's own tables.
 */
#ifndef VALUE_FILTER_H
#define VALUE_FILTER_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"

#include <tellask/types.h>

/* All zeros has no rules, and knows no types. */
struct filter {
    char *allow; /* NULL if none was given */
    char *deny;
    struct buffer known; /* structs: first those listed, then those reached */
    size_t listed;
    bool denies_known;
};

/* On failure there is nothing to free. */
int tai_filter_open(struct filter *filter, const ta_filter *given, struct error *error);
int tai_filter_open_for(struct filter *filter, const ta_filter *given, const ta_behavior *behavior,
                        struct error *error);
void tai_filter_close(struct filter *filter);

/* Into one that is all zeros. False if memory runs out; it must be closed all the same. */
bool tai_filter_copy(struct filter *copy, const struct filter *filter);

/* These set what the filter knows besides the types listed. False if memory runs out. */
bool tai_filter_reach(struct filter *filter, const ta_type *type);
bool tai_filter_reach_behavior(struct filter *filter, const ta_behavior *behavior);

static inline bool filter_has_rules(const struct filter *filter)
{
    return filter->allow || filter->deny;
}

/* These give false or NULL, with the error set, if they refuse. */

/* For a struct that the program declared in that place. */
bool tai_filter_check_declared(const struct filter *filter, const ta_type *type,
                               struct error *error);

/* For a name that the input chose. `type` is what it stands for; NULL if nothing. */
bool tai_filter_check_chosen(const struct filter *filter, const void *name, size_t size,
                             const ta_type *type, struct error *error);

const ta_type *tai_filter_choose(const struct filter *filter, const void *name, size_t size,
                                 struct error *error);

#endif
