/*
 * Connects to a command's actor, and looks methods up in its description.
 */
#include "target.h"

#include "arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

bool is_string(const ta_value *value, const char *text)
{
    return value && value->kind == TA_STRING && value->count == strlen(text) &&
           memcmp(value->as.string, text, value->count) == 0;
}

ta_list(ta_value) list_under(const ta_value *dict, const char *key)
{
    const ta_value *list = ta_find(dict, key);
    if (!list || list->kind != TA_LIST)
        return (ta_list(ta_value)){NULL, 0};
    return (ta_list(ta_value)){list->as.items, list->count};
}

int report_error(const ta_error *error)
{
    int status = EXIT_FAILED;
    if (error->code == TA_ENOTSENT)
        status = EXIT_NOT_SENT;
    else if (error->code == TA_ELOST || error->code == TA_EDEADLINE)
        status = EXIT_UNKNOWN;
    return print_error(status, "%s: %s", error->name, error->message);
}

/* The commands walk a description as a tree, so one with a cycle or a huge expansion is ignored. */
static bool is_small_tree(ta_ctx *cx, const ta_value *description)
{
    ta_codec *codec =
        ta_codec_open(&(ta_codec_options){.max_message_bytes = ta_get_limits(cx)->max_message_bytes,
                                          .max_depth = ta_get_limits(cx)->max_depth,
                                          .expand_refs = true});
    ta_bytes expanded;
    bool fits = codec && ta_encode(codec, ta_value, description, &expanded) == TA_OK;
    ta_codec_close(codec);
    return fits;
}

/* Replaces the description with that of the reference whose methods have this prefix. */
static int ask_for_description(struct target *target, const char *prefix)
{
    ta_ctx *cx = target->cx;
    ta_value description;
    const char *name = ta_fmt(cx, "%srpc.describe", prefix);
    ta_drop(cx, target->description);
    target->description = NULL;
    ta_within(cx, CONNECT_MS);
    int status = ta_wait(cx, ta_ask_by_name(cx, target->actor, name, ta_nil()), &description);
    if (status == TA_ENOTSENT)
        return report_error(ta_last_error(cx));
    if (status == TA_EDENIED)
        return print_error(EXIT_NOT_SENT, "%s", ta_last_error(cx)->message);
    if (status != TA_OK || !list_under(&description, "methods").items ||
        !is_small_tree(cx, &description))
        return EXIT_DONE;
    target->description = ta_keep(cx, ta_value, description);
    return target->description ? EXIT_DONE : report_error(ta_last_error(cx));
}

int target_open(struct target *target, const struct invocation *invocation)
{
    const char *url = invocation->operands[0];
    ta_ctx *cx = ta_open(&(ta_options){.log = discard_log, .resume_ms = CONNECT_MS});
    *target =
        (struct target){.cx = cx, .out = strncasecmp(url, "stdio:", 6) == 0 ? stderr : stdout};
    if (!cx)
        return print_error(EXIT_FAILED, "cannot start: %s", strerror(errno));

    int status = access_connect(&target->access, cx, invocation, CONNECT_MS, &target->actor);
    if (status != EXIT_DONE)
        return status;
    status = ta_wait(cx, ta_ready(cx, target->actor), NULL);
    if (status != TA_OK)
        return print_error(status == TA_EINVAL ? EXIT_USAGE : EXIT_NOT_SENT, "%s",
                           ta_last_error(cx)->message);
    return ask_for_description(target, "");
}

static void find_method(struct target *target, const char *name)
{
    ta_list(ta_value) methods = list_under(target->description, "methods");
    for (size_t i = 0; i < methods.count; i++) {
        const ta_value *method = &methods.items[i];
        if (is_string(ta_find(method, "name"), name) || is_string(ta_find(method, "alias"), name))
            target->method = method;
    }
}

/*
 * A method that the published actor lacks may belong to the login's actor, or be "N.name" on a
 * reference.
 */
static int look_in_session(struct target *target, const char *name)
{
    ta_ctx *cx = target->cx;
    ta_value actor;
    int status = ta_wait(cx, ta_ask_by_name(cx, target->actor, "rpc.session", ta_nil()), &actor);
    const ta_value *number = status == TA_OK ? ta_find(&actor, "$actor") : NULL;
    size_t digits = strspn(name, "0123456789");
    char prefix[32];
    if (digits > 0 && digits < 11 && name[digits] == '.')
        name += snprintf(prefix, sizeof prefix, "%.*s", (int)digits + 1, name);
    else if (number && number->kind == TA_INT)
        snprintf(prefix, sizeof prefix, "%" PRId64 ".", number->as.integer);
    else
        return EXIT_DONE;
    snprintf(target->full_name, sizeof target->full_name, "%s%s", prefix, name);
    target->name = target->full_name;
    status = ask_for_description(target, prefix);
    find_method(target, name);
    return status;
}

int target_open_for_call(struct target *target, const struct invocation *invocation)
{
    int status = target_open(target, invocation);
    if (status != EXIT_DONE)
        return status;
    const char *name = target->name = invocation->operands[1];
    bool is_builtin = strncmp(name, "rpc.", 4) == 0;
    find_method(target, name);
    if (target->description && !target->method && !is_builtin && target->access.has_session &&
        (status = look_in_session(target, name)) != EXIT_DONE)
        return status;
    if (target->description && !target->method && !is_builtin)
        return print_error(EXIT_FAILED,
                           "%s: the actor has no method \"%s\"%s; see tellask describe %s",
                           ta_error_name(TA_ENOMETHOD), name,
                           target->access.session_file && !target->access.has_session
                               ? ", and you are not logged in"
                               : "",
                           invocation->operands[0]);

    const char *url = invocation->operands[0];
    target->names_arguments = target->method && (strstr(url, "?by=") || strstr(url, "&by="));
    target->arguments = read_arguments(target, invocation->operands + 2, invocation->count - 2);
    return target->arguments ? EXIT_DONE : EXIT_FAILED;
}

int target_close(struct target *target, int status)
{
    if (status == EXIT_NOT_SENT)
        access_explain_refusal(&target->access, target->cx);
    ta_drop(target->cx, target->description);
    ta_drop(target->cx, target->arguments);
    ta_close(target->cx);
    return status == EXIT_DONE && target->access.has_failed ? EXIT_FAILED : status;
}
