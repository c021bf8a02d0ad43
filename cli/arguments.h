/*
 * Converts command-line words to a call's arguments, using the types that the actor describes.
 */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "target.h"

#define ARGUMENTS_HELP                                                                     \
    "Each ARG is read as the type that the actor gives for it; where it gives none, as\n"  \
    "JSON, or else as a string. name=ARG sets a parameter by name. @FILE stands for the\n" \
    "contents of a file, @- for standard input, and @@text for @text. Put -- before\n"     \
    "an ARG that begins with --, as a Lua comment does.\n"

/* Free the result with ta_drop. On failure it prints an error and returns NULL. */
ta_value *read_arguments(const struct target *target, char **words, size_t count);

#endif
