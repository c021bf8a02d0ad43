/*
 * Converts command-line words to a call's arguments, using the types that the actor describes.
 */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "target.h"

#define ARGUMENTS_HELP                                                                  \
    "Each ARG is read as the type of its parameter. If the actor does not describe\n"   \
    "that type, the ARG is read as JSON, or as a string if it is not JSON. name=ARG\n"  \
    "sets a parameter by name. @FILE stands for the contents of a file, @- for\n"       \
    "standard input, and @@text for the text @text. Put -- before an ARG that begins\n" \
    "with --, such as a Lua comment.\n"

/* Free the result with ta_drop. On failure it prints an error and returns NULL. */
ta_value *read_arguments(const struct target *target, char **words, size_t count);

#endif
