/*
 * A header as an existing C program has it, and then its description. It compiles as C and as C++.
 */
#ifndef TESTS_LEGACY_H
#define TESTS_LEGACY_H

#include <sys/stat.h>
#include <tellask/tellask.h>

enum color { RED, GREEN = 5, CRIMSON = RED, COLOR_BLUE = -2, COLOR_COUNT = 99 };
typedef enum { DOOR_OPEN = 1, DOOR_SHUT } door_t;
enum __attribute__((packed)) tiny { TINY_LOW = 3, TINY_HIGH = 200 };
enum __attribute__((packed)) tilt { TILT_LEFT = -300, TILT_RIGHT = 300 };

struct point {
    int x, y;
};

struct item {
    char *name;
    enum color color;
};

struct batch {
    size_t n;
    int other;
    struct item *items;
};

typedef struct {
    char **argv;
    door_t door;
    int argc;
} command_t;

struct packet {
    uint8_t *data;
    enum tiny tiny;
    uint8_t untouched;
    uint16_t len;
    enum tilt tilt;
    signed char corner_count;
    const struct point *corners;
};

struct tree {
    const char *label;
    struct tree *parent;
    struct tree *children;
    struct {
        long long count;
    } head;
};

/* Two that point to each other. */
struct author {
    struct book *books;
    unsigned book_count;
};

struct book {
    struct author *author;
    int cover; /* an enum color */
};

union address {
    uint32_t word;
    uint8_t bytes[4];
};

TA_EXISTING_ENUM(enum color, RED, GREEN, CRIMSON, (COLOR_BLUE, TA_NAME("BLUE"), TA_ALIAS("AZURE")));
TA_EXISTING_ENUM(door_t, DOOR_OPEN, DOOR_SHUT, TA_NAME("Door"), TA_TOLERANT);
TA_EXISTING_ENUM(enum tiny, TINY_LOW, TINY_HIGH);
TA_EXISTING_ENUM(enum tilt, TILT_LEFT, TILT_RIGHT);

TA_EXISTING(struct point, (int, x), (int, y));
TA_EXISTING(struct item, (ta_str, name), (enum color, color));
TA_EXISTING(struct batch, (ta_list(struct item), items, TA_COUNTED_BY(n)), (int, other));
TA_EXISTING(command_t, (ta_list(ta_str), argv, TA_COUNTED_BY(argc), TA_NAME("words")),
            (door_t, door));
TA_EXISTING(struct packet, (ta_bytes, data, TA_COUNTED_BY(len)), (enum tiny, tiny),
            (enum tilt, tilt), (ta_list(struct point), corners, TA_COUNTED_BY(corner_count)));
TA_EXISTING(struct tree, (ta_str, label), (ta_pointer(struct tree), parent),
            (ta_list(struct tree), children, TA_COUNTED_BY(head.count)));

TA_DECLARE(struct author);
TA_EXISTING(struct book, (ta_pointer(struct author), author), (enum color, cover));
TA_DEFINE_EXISTING(struct author, (ta_list(struct book), books, TA_COUNTED_BY(book_count)));

/* A function has this name too. */
TA_EXISTING(struct stat, (uint32_t, st_uid, TA_NAME("owner")));

static inline const char *pack_address(ta_space *space, const union address *value, uint32_t *word)
{
    (void)space;
    *word = value->word;
    return NULL;
}

static inline const char *unpack_address(ta_space *space, uint32_t word, union address *value)
{
    (void)space;
    value->word = word;
    return NULL;
}

TA_CUSTOM(union address, uint32_t, pack_address, unpack_address);

/* They stand wherever a type does. */
TA_MAP(by_size, enum tiny, struct point);
TA_SET(tilts, enum tilt);
TA_VARIANT(cargo, (struct batch, many), (ta_pointer(struct item), one));
TA_STRUCT(crate, (by_size, sizes), (tilts, leans), (cargo, load), (ta_optional(enum tiny), maybe),
          (ta_list(enum tiny), all), (struct stat, file), (union address, from),
          (enum color, color, TA_DEFAULT(GREEN)));

#define depot_METHODS                                 \
    TA_ASK(struct batch, echo, (struct batch, batch)) \
    TA_STREAM(enum color, colors, (struct packet, packet))
TA_INTERFACE(depot);

#endif
