#include "zoo.h"

#include <stdlib.h>

const char *colour_pack(ta_space *space, const colour *value, ta_str *text)
{
    char *digits = ta_space_alloc(space, 8);
    if (digits)
        snprintf(digits, 8, "#%02x%02x%02x", value->red, value->green, value->blue);
    *text = digits;
    return NULL;
}

const char *colour_unpack(ta_space *space, ta_str text, colour *value)
{
    (void)space;
    if (text[0] != '#' || strspn(text + 1, "0123456789abcdef") != 6 || text[7])
        return "a colour is like #00ff7f";
    unsigned long bits = strtoul(text + 1, NULL, 16);
    *value = (colour){(uint8_t)(bits >> 16), (uint8_t)(bits >> 8), (uint8_t)bits};
    return NULL;
}

typedef struct {
    int calls;
} warden;
TA_ACTOR(warden, zoo);

static int warden_visit(warden *self, ta_ctx *cx, ta_promise(park) reply, park place)
{
    self->calls++;
    return ta_reply(cx, park, reply, place);
}

static int warden_follow(warden *self, ta_ctx *cx, ta_promise(ta_pointer(node)) reply, node *start)
{
    self->calls++;
    return ta_reply(cx, ta_pointer(node), reply, start);
}

static int warden_are_one(warden *self, ta_ctx *cx, ta_promise(bool) reply, node *first,
                          node *second)
{
    self->calls++;
    return ta_reply(cx, bool, reply, first == second);
}

static int warden_admit(warden *self, ta_ctx *cx, ta_promise(ta_object) reply, ta_object guest)
{
    self->calls++;
    return ta_reply(cx, ta_object, reply, guest);
}

static int warden_call(warden *self, ta_ctx *cx, ta_promise(ta_str) reply, cat whom)
{
    self->calls++;
    return ta_reply(cx, ta_str, reply, whom.name);
}

static int warden_echo(warden *self, ta_ctx *cx, ta_promise(ta_value) reply, ta_value value)
{
    self->calls++;
    return ta_reply(cx, ta_value, reply, value);
}

ta_ref(zoo) open_zoo(ta_ctx *cx)
{
    return warden_spawn(cx);
}

park full_park(void)
{
    static dog rex = {"Rex", &rex};
    static node ring[2] = {{1, &ring[1], {NULL, 0}}, {2, &ring[0], {NULL, 0}}};
    static int64_t visitors = 7;
    static int64_t *const counters[] = {&visitors, NULL, &visitors};
    static const animal animals[] = {{animal_tame, {.tame = {"Tom"}}},
                                     {animal_loyal, {.loyal = &rex}},
                                     {animal_none, {.loyal = NULL}}};
    static const animal flock[] = {{animal_wild, {.wild = {30}}}, {animal_loyal, {.loyal = &rex}}};
    static const ta_str words[] = {"b", "a"};
    static const directory_entry index[] = {{"10.0.0.1:80", &ring[0]}, {"b", &ring[1]}};
    static const ages_entry years[] = {{{"Tom"}, 3}};
    static ta_value loop[2];
    loop[0] = ta_string("x");
    loop[1] = ta_array(loop, 2);
    return (park){{animals, 3}, {flock, 2},    ta_object_of(dog, &rex),  {words, 2},    {index, 2},
                  {years, 1},   {255, 0, 127}, {0, {1, 2, 0.5}, "noon"}, {counters, 3}, loop[1]};
}

const char full_park_json[] =
    "{\"animals\":[{\"@type\":\"zoo.pets.Cat\",\"name\":\"Tom\"},"
    "{\"@type\":\"zoo.pets.Dog\",\"name\":\"Rex\",\"pal\":{\"$ref\":\"$.animals[1]\"}},null],"
    "\"flock\":[{\"@type\":\"zoo.wild.big.Lion\",\"teeth\":30},{\"$ref\":\"$.animals[1]\"}],"
    "\"guest\":{\"$ref\":\"$.animals[1]\"},\"words\":[\"b\",\"a\"],"
    "\"index\":{\"10.0.0.1:80\":{\"id\":1,\"next\":{\"id\":2,"
    "\"next\":{\"$ref\":\"$.index['10.0.0.1:80']\"},\"links\":[]},\"links\":[]},"
    "\"b\":{\"$ref\":\"$.index['10.0.0.1:80'].next\"}},"
    "\"years\":[{\"key\":{\"name\":\"Tom\"},\"value\":3}],\"paint\":\"#ff007f\","
    "\"last\":{\"at\":[1.0,2.0,0.5],\"name\":\"noon\"},"
    "\"counters\":[7,null,{\"$ref\":\"$.counters[0]\"}],"
    "\"extra\":[\"x\",{\"$ref\":\"$.extra\"}]}";
