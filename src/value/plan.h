/*
 * Plans: a type table compiled into a flat list of operations with offsets. Reading, writing and
 * copying each run plans, and each has a backend that says what its operations do.
 *
 * - A plan handles only the expected form of a value, and reports no errors. At anything else it
 *   stops, and the general code continues from that value.
 * - A cache belongs to one thread, and is keyed by the address of a type table. Tables from
 *   list_type_of, and those of the kinds without a plan, may be temporary. They are never keys.
 * - A type has no plan if memory runs out. The general code then does all the work.
 *
 * The layouts, where a value is one operation, or an optional and then its item:
 *
 *     struct     STRUCT, a value for each field, END; then a KEY and a value for each field, END
 *     variant    VARIANT, one operation for each alternative, END
 *     entry      a map's key, its value, END; the two have an index, but no owner
 *     any other  the value, END
 */
#ifndef VALUE_PLAN_H
#define VALUE_PLAN_H

#include "base/table.h"
#include "value/walk.h"

/* An operation's code is the ta_kind of its value, or one of these. */
enum {
    OP_NESTED = TA_KIND_OPAQUE + 1, /* a struct or a variant, which has its own plan */
    OP_KEY,
    OP_END,
    OP_CODES
};

/* The most levels of nesting that one run of a plan enters. It bounds the C stack. */
enum { PLAN_MAX_DEPTH = WALK_FIRST_LEVELS };

struct op {
    void (*run)(void); /* the backend's function; it casts this to its own type */
    uint32_t offset;   /* of the value, from the start of what the plan describes */
    uint8_t code;
    uint8_t index;   /* of the owner's field */
    bool is_keyed;   /* a KEY comes before the field's value */
    uint32_t length; /* for an optional: how many operations it spans, with itself */
    uint32_t memo;   /* for the backend to use */
    const ta_type *type;
    const ta_type *owner; /* the struct that has the value as a field, or NULL */
    union {
        struct {
            struct op *inner;  /* the plan of what is nested, of the items, or of a map's entry */
            struct op *second; /* a struct's fields with their keys */
        };
        uint8_t key[16]; /* for the backend to use, in a KEY */
    };
};

struct plan_backend {
    void (*bind)(struct op *op); /* sets `run`, `memo` and `key`; or NULL */
    bool has_keys;               /* without it, a struct's plan has no second part */
    uint32_t only;               /* if not 0, fields whose types lack these flags are left out */
};

/* Returns the next operation. Hiding its origin lets gcc reach it in two instructions. */
static ALWAYS_INLINE struct op *op_next(const struct op *op)
{
    struct op *next = (struct op *)op + 1;
    __asm__("" : "+r"(next));
    return next;
}

enum { RECENT_PLANS = 64 };

/* The plan cache of one backend. A zeroed struct is an empty cache. */
struct plans {
    const ta_type *recent_types[RECENT_PLANS];
    struct op *recent[RECENT_PLANS];
    struct table by_type;
    struct plan *newest;
    bool is_off; /* disables plans, so that tests can compare them with the general code */
};

static ALWAYS_INLINE size_t plans_slot(const ta_type *type)
{
    return (uintptr_t)type / (8 * sizeof(void *)) % RECENT_PLANS;
}

static ALWAYS_INLINE bool plans_is_recent(const struct plans *plans, const ta_type *type)
{
    return likely(plans->recent_types[plans_slot(type)] == type);
}

static ALWAYS_INLINE struct op *plans_recent(const struct plans *plans, const ta_type *type)
{
    return plans->recent[plans_slot(type)];
}

/* Whether a top-level value of this kind gets a plan. */
static ALWAYS_INLINE bool kind_has_plan(unsigned kind)
{
    return kind <= TA_KIND_STRUCT || kind == TA_KIND_VARIANT;
}

struct op *tai_plans_find(struct plans *plans, const struct plan_backend *backend,
                          const ta_type *type);

/* Returns the type's plan, compiling it on first use. Returns NULL if it has none. */
static ALWAYS_INLINE struct op *plans_find(struct plans *plans, const struct plan_backend *backend,
                                           const ta_type *type)
{
    if (plans_is_recent(plans, type))
        return plans_recent(plans, type);
    return kind_has_plan(type->kind) ? tai_plans_find(plans, backend, type) : NULL;
}

void tai_plans_free(struct plans *plans);

/*
 * Stopping a plan. As the run unwinds, each container that it entered becomes a level of the walk.
 * The general code then finds the state that it would have reached itself. A run enters no more
 * containers than plan_depth allows, so these functions cannot fail.
 */

static ALWAYS_INLINE size_t plan_depth(const struct walk *walk)
{
    return walk->depth < walk->stop ? size_min(walk->stop - walk->depth, PLAN_MAX_DEPTH) : 0;
}

/* `index` is the child at which the run stopped. That child counts as begun if it left a level. */
static ALWAYS_INLINE struct level *plan_suspend(struct walk *walk, enum form form,
                                                const ta_type *type, const void *base, size_t index,
                                                size_t count)
{
    struct level *level = &walk->levels[walk->depth++];
    level->form = form;
    level->type = type;
    level->base = (char *)base;
    level->index = index + (walk->suspended++ > 0);
    level->count = count;
    level->source = NULL;
    level->mark = 0;
    return level;
}

/* Like plan_suspend, for the struct that owns the operation. */
static ALWAYS_INLINE struct level *plan_suspend_owner(struct walk *walk, const struct op *op,
                                                      const void *base)
{
    const ta_type *owner = op->owner;
    struct level *level = plan_suspend(walk, op->is_keyed ? FORM_NAMED : FORM_FIELDS, owner, base,
                                       op->index, owner->count);
    level->field = level->index > 0 ? &owner->fields[level->index - 1] : NULL;
    return level;
}

void tai_plan_reverse(struct level *first, struct level *last);

/* Reorders the levels of a stopped run for the walk. Returns false if the run left none. */
static ALWAYS_INLINE bool plan_hand_over(struct walk *walk)
{
    size_t count = walk->suspended;
    walk->suspended = 0;
    if (count > 1)
        tai_plan_reverse(&walk->levels[walk->depth - count], walk_top(walk));
    return count > 0;
}

#endif
