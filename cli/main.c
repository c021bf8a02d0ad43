/*
 * The tellask command: finds the subcommand, and parses its options with getopt_long.
 *
 * - Options and operands may come in any order.
 * - A word with one dash is an operand, such as "-40" or "-Infinity", except for -h and -o.
 * - An option must be spelled in full, so that a new option cannot break a command line.
 */
#include "cli.h"

#include <getopt.h>
#include <stdlib.h>

static const struct command *const commands[] = {&call_command,
                                                 &tell_command,
                                                 &describe_command,
                                                 &convert_command,
                                                 &load_command,
                                                 &new_command,
#ifdef HAS_AUDIT
                                                 &audit_command,
#endif
#ifdef HAS_WEB
                                                 &serve_command,
                                                 &pack_command,
#endif
#ifdef HAS_NATS
                                                 &gateway_command,
                                                 &services_command,
#endif
#ifdef HAS_STORE
                                                 &store_command,
#endif
                                                 NULL};

static void print_overview(FILE *out)
{
    fputs("usage: tellask COMMAND ...\n\n", out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-9s %-22s %s\n", commands[i]->name, commands[i]->operands,
                commands[i]->summary);
    fputs("\nA URL is tcp://host:port, tls://host:port, http(s)://host/path, unix:///path,\n"
          "unix:@name, fd:N or stdio:, or several separated by commas.\n"
#ifdef HAS_NATS
          "A service on NATS is nats://host,host/service, and may end in ?instance=ID or\n"
          "?route=spread|key|standby|first|all.\n"
#endif
          "Exit status: 0 success; 1 failure; 2 the command line is wrong; 3 the call was\n"
          "not sent; 4 the call was sent, but its outcome is unknown.\n"
          "See also: tellask COMMAND --help, tellask --version\n",
          out);
}

static void print_help(const struct command *command)
{
    printf("usage: tellask %s [OPTION...] %s\n\n%s\nOptions:\n", command->name, command->operands,
           command->details);
    for (const struct command_option *option = command->options; option->name; option++) {
        int width = printf("  --%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", width < 24 ? 24 - width : 1, "", option->help);
    }
    printf("  %-22s%s\n", "--", "what follows is not an option");
}

static const struct command_option *find_option(const struct command *command, const char *name,
                                                size_t size)
{
    for (const struct command_option *option = command->options; option->name; option++)
        if (strlen(option->name) == size && strncmp(option->name, name, size) == 0)
            return option;
    return NULL;
}

const char *option_value(const struct invocation *invocation, const char *name)
{
    for (size_t i = invocation->given_count; i-- > 0;)
        if (strcmp(invocation->given[i].option->name, name) == 0)
            return invocation->given[i].value;
    return NULL;
}

const char *option_at(const struct invocation *invocation, const char *name, size_t index)
{
    for (size_t i = 0; i < invocation->given_count; i++)
        if (strcmp(invocation->given[i].option->name, name) == 0 && index-- == 0)
            return invocation->given[i].value;
    return NULL;
}

bool option_number(const struct invocation *invocation, const char *name, double min, double max,
                   double *number)
{
    const char *text = option_value(invocation, name);
    if (!text)
        return true;
    char *end;
    *number = strtod(text, &end);
    if (*text && !*end && *number >= min && *number <= max)
        return true;
    print_error(EXIT_USAGE, "--%s takes a number from %.15g to %.15g, not \"%s\"", name, min, max,
                text);
    return false;
}

bool option_choice(const struct invocation *invocation, const char *name, const char *words,
                   int *choice)
{
    const char *text = option_value(invocation, name);
    if (!text)
        return true;
    *choice = 0;
    for (const char *word = words; *word; ++*choice) {
        size_t size = strcspn(word, "|");
        if (strlen(text) == size && strncmp(text, word, size) == 0)
            return true;
        word += size + (word[size] == '|');
    }
    print_error(EXIT_USAGE, "--%s takes %s, not \"%s\"", name, words, text);
    return false;
}

/* The leading "+:" keeps getopt_long from reordering words and from printing errors. */
#define SHORT_OPTIONS "+:ho:"

/* Results of getopt_long. */
enum { LONG_OPTION = 0, HELP_OPTION = 'h', MISSING_VALUE = ':', BAD_OPTION = '?' };

/* `table` has room for the command's options, --help and the terminator. It is zeroed. */
static void list_options(const struct command *command, struct option *table)
{
    for (const struct command_option *option = command->options; option->name; option++)
        *table++ = (struct option){option->name, option->value ? required_argument : no_argument,
                                   NULL, LONG_OPTION};
    *table = (struct option){"help", no_argument, NULL, HELP_OPTION};
}

static bool is_option(const struct command *command, const char *word)
{
    return strncmp(word, "--", 2) == 0 || strcmp(word, "-h") == 0 ||
           (strcmp(word, "-o") == 0 && find_option(command, "output", strlen("output")));
}

/* Records the option in `word`, for which getopt_long has just returned `result`. */
static int take_option(struct invocation *invocation, const char *word, int result)
{
    const struct command *command = invocation->command;
    const char *name = strcmp(word, "-o") == 0 ? "output" : word + 2;
    const struct command_option *option = find_option(command, name, strcspn(name, "="));
    if (!option)
        return print_error(EXIT_USAGE,
                           "%s has no option --%.*s; see tellask %s --help, or put -- before an "
                           "argument that begins with --",
                           command->name, (int)strcspn(name, "=\r\n"), name, command->name);
    if (result == MISSING_VALUE || result == BAD_OPTION)
        return print_error(EXIT_USAGE, "--%s takes %s", option->name,
                           result == MISSING_VALUE ? "a value" : "no value");
    invocation->given[invocation->given_count++] =
        (struct given_option){option, option->value ? optarg : ""};
    return EXIT_DONE;
}

/* `words` begins with the command's name. The operands are gathered in place, after that. */
static int run(const struct command *command, int count, char **words, struct given_option *given)
{
    struct invocation invocation = {.command = command, .operands = words + 1, .given = given};
    struct option table[MAX_OPTIONS + 2] = {{0}};
    list_options(command, table);
    for (bool options_end = false; optind < count;) {
        char *word = words[optind];
        if (options_end || !is_option(command, word)) {
            invocation.operands[invocation.count++] = word;
            optind++;
            continue;
        }
        int result = getopt_long(count, words, SHORT_OPTIONS, table, NULL);
        if (result == HELP_OPTION && (word[1] == 'h' || strcmp(word, "--help") == 0)) {
            print_help(command);
            return EXIT_DONE;
        }
        options_end = result == -1;
        if (!options_end && take_option(&invocation, word, result) != EXIT_DONE)
            return EXIT_USAGE;
    }
    if (invocation.count < command->min || invocation.count > command->max)
        return print_error(EXIT_USAGE, "usage: tellask %s [OPTION...] %s", command->name,
                           command->operands);
    return command->run(&invocation);
}

/* `given` has room for an option in every word. */
static int dispatch(int count, char **words, struct given_option *given)
{
    if (!*words) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(*words, "--version") == 0) {
        puts("tellask " TA_VERSION);
        return EXIT_DONE;
    }
    bool wants_help =
        strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0 || strcmp(*words, "help") == 0;
    const char *name = wants_help ? words[1] : words[0];
    if (!name) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) != 0)
            continue;
        if (!wants_help)
            return run(commands[i], count, words, given);
        print_help(commands[i]);
        return EXIT_DONE;
    }
    return print_error(EXIT_USAGE, "there is no command \"%s\"; see tellask --help", name);
}

int main(int argc, char **argv)
{
    struct given_option *given = calloc((size_t)argc + 1, sizeof *given);
    if (!given)
        return print_error(EXIT_FAILED, "out of memory");
    int status = dispatch(argc - (argc > 0), argv + (argc > 0), given);
    free(given);
    return status == EXIT_DONE && !flush_output() ? EXIT_FAILED : status;
}
