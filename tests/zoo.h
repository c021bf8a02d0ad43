/*
 * Types that share, vary or bring their own encoding, and an actor that echoes them.
 */
#ifndef TESTS_ZOO_H
#define TESTS_ZOO_H

#include <tellask/tellask.h>

TA_STRUCT(node, (int64_t, id), (ta_pointer(node), next), (ta_list(ta_pointer(node)), links),
          TA_NAME("zoo.Node"));
TA_STRUCT(cat, (ta_str, name), TA_NAME("zoo.pets.Cat"), TA_ALIAS("old.Kitten"));
TA_STRUCT(dog, (ta_str, name), (ta_pointer(dog), pal), TA_NAME("zoo.pets.Dog"));
TA_STRUCT(lion, (int32_t, teeth), TA_NAME("zoo.wild.big.Lion"));
TA_VARIANT(animal, (cat, tame), (ta_pointer(dog), loyal), (lion, wild));
TA_SET(tags, ta_str);
TA_SET(herd, animal);
TA_MAP(directory, ta_str, ta_pointer(node));
TA_MAP(ages, cat, int32_t);

/* It travels as "#rrggbb". */
typedef struct {
    uint8_t red, green, blue;
} colour;
const char *colour_pack(ta_space *space, const colour *value, ta_str *text);
const char *colour_unpack(ta_space *space, ta_str text, colour *value);
TA_CUSTOM(colour, ta_str, colour_pack, colour_unpack);

typedef struct {
    int secret;
    double at[3];
    char name[8];
} reading;
TA_ARRAY(vec3, double, 3);
TA_CHARS(label, 8);
TA_EXISTING(reading, (vec3, at), (label, name));

TA_STRUCT(park, (ta_list(animal), animals), (herd, flock), (ta_object, guest), (tags, words),
          (directory, index), (ages, years), (colour, paint), (reading, last),
          (ta_list(ta_pointer(int64_t)), counters), (ta_value, extra), TA_NAME("zoo.Park"));

#define zoo_METHODS                                                              \
    TA_ASK(park, visit, (park, place))                                           \
    TA_ASK(ta_pointer(node), follow, (ta_pointer(node), start))                  \
    TA_ASK(bool, are_one, (ta_pointer(node), first), (ta_pointer(node), second)) \
    TA_ASK(ta_object, admit, (ta_object, guest))                                 \
    TA_ASK(ta_str, call, (cat, whom))                                            \
    TA_ASK(ta_value, echo, (ta_value, value))
TA_INTERFACE(zoo);

ta_ref(zoo) open_zoo(ta_ctx *cx);

/* A park that uses every field, and its JSON. */
park full_park(void);
extern const char full_park_json[];

#endif
