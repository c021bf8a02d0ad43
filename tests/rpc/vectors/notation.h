/*
 * Reading a vector: its steps' keys, its labels, and the values that it spells.
 */
#ifndef TESTS_VECTORS_NOTATION_H
#define TESTS_VECTORS_NOTATION_H

#include "support.h"

/* The vector and the step that are being run, for a failure to name. */
extern char whereabouts[512];

#define check(condition, ...)                 \
    do {                                      \
        if (!(condition)) {                   \
            print_error("%s: ", whereabouts); \
            fail_msg(__VA_ARGS__);            \
            abort();                          \
        }                                     \
    } while (0)

/* "" and 0 if the key is missing. A number may be given as a label. */
const char *text_at(const ta_value *step, const char *key);
uint32_t number_at(const ta_value *step, const char *key);
uint32_t number_for(const ta_value *number_or_label);

bool says(const ta_value *step, const char *key, const char *text);

/* A new label takes the number. Otherwise, gives whether the two agree. */
bool bind_label(const ta_value *number_or_label, uint32_t number);

/* Valid until forget_vector, which forgets the labels too. */
ta_value value_of(const ta_value *notation);
void forget_vector(void);

void check_value(const ta_value *value, const ta_value *notation);

#endif
