/*
 * ta_retrying. A call that may have run is sent again only if its method or its policy allows that.
 */
#include "actor/retry.h"

#include "actor/core/durable.h"
#include "actor/core/keep.h"
#include "actor/future/after.h"
#include "actor/future/background.h"
#include "actor/future/step.h"
#include "actor/send.h"
#include "actor/stream/stream.h"
#include "base/text.h"

#include <stdio.h>
#include <tellask/heap.h>
#include <tellask/retry.h>
#include <tellask/value.h>

enum { DEFAULT_ATTEMPTS = 5, DEFAULT_FIRST_BACKOFF_MS = 100, DEFAULT_MAX_BACKOFF_MS = 5000 };

/* What each attempt sends. */
struct kept_call {
    ta_handle target;
    const ta_method *method;     /* it may stand for a call by name */
    void *arguments;             /* from tai_keep */
    struct call_context context; /* retained */
    bool retains_target;
    bool expands;
};

struct retry {
    struct retry_link link;
    struct kept_call call;
    ta_retry_policy policy; /* with its defaults filled in */
    uint64_t due;           /* the outer future's deadline, or 0 */
    uint32_t attempts;
    uint32_t backoff_ms;
    ta_error *earlier_error; /* of the last attempt that was followed by a backoff; or NULL */
    ta_handle commit;        /* the future of a durable caller's commit, until that has ended */
    bool is_due;             /* the next attempt waits only for that commit */
    bool may_have_run;
    char safe_errors[];
};

/* Which errors are safe. */

static bool is_outcome_unknown(const ta_error *error)
{
    return error->code == TA_ELOST || error->code == TA_EDEADLINE;
}

static bool is_listed(const char *list, const char *name)
{
    for (size_t size; *(list += strspn(list, ", ")); list += size) {
        size = strcspn(list, ", ");
        if (text_is(list, size, name))
            return true;
    }
    return false;
}

static bool is_safe(const struct retry *self, const ta_error *error)
{
    return code_means_not_run(error->code) ||
           (is_outcome_unknown(error) && (self->call.method->flags & TA_FLAG_IDEMPOTENT)) ||
           is_listed(self->safe_errors, error->name);
}

/* Attempts. Each of these functions may end the outer future, which frees the retry. */

static void send_attempt(ta_ctx *cx, struct retry *self);

static void give_up(ta_ctx *cx, struct retry *self, const ta_error *error)
{
    /* The caller must not be told that the call never ran, if an earlier attempt may have. */
    ta_error lost = error_of(TA_ELOST, error->message);
    bool misleads = self->may_have_run && code_means_not_run(error->code);
    tai_future_fail(cx, self->link.outer, misleads ? &lost : error);
}

static int on_backoff_over(void *retry, ta_ctx *cx, const ta_error *error, const void *value,
                           const void *captures)
{
    (void)value;
    (void)captures;
    struct retry *self = retry;
    self->link.awaited = 0;
    if (error)
        give_up(cx, self, error);
    else if (self->commit)
        self->is_due = true;
    else
        send_attempt(cx, self);
    return TA_OK;
}

static int on_commit_over(void *retry, ta_ctx *cx, const ta_error *error, const void *value,
                          const void *captures)
{
    (void)value;
    (void)captures;
    struct retry *self = retry;
    self->commit = 0;
    if (error)
        give_up(cx, self, error);
    else if (self->is_due)
        send_attempt(cx, self);
    return TA_OK;
}

/* Only the first attempt passes through a durable actor's gate, so the others must wait here. */
static void watch_commit(ta_ctx *cx, struct retry *self)
{
    static const ta_step step = INTERNAL_STEP("ta_retrying", on_commit_over);
    struct future *commit = future_new(cx, ta_typeof(void));
    if (commit) {
        tai_step_attach_internal(cx, commit, &step, self, 0);
        self->commit = commit->slot.handle;
    }
    if (!commit || turn_hold(cx, (struct output){OUTPUT_STORED, .to = self->commit}) != TA_OK)
        self->policy.max_attempts = 1;
}

/* Draws the next wait, and doubles the backoff. */
static uint32_t next_wait_ms(ta_ctx *cx, struct retry *self)
{
    uint32_t jitter = 0;
    cx->host->random(cx->host, &jitter, sizeof jitter);
    uint32_t backoff_ms = self->backoff_ms;
    self->backoff_ms = (uint32_t)u64_min(2 * (uint64_t)backoff_ms, self->policy.max_backoff_ms);
    return backoff_ms - jitter % (backoff_ms / 2 + 1);
}

/* The deadline may change after the ask was made, if the ask had only borrowed it. */
static uint64_t deadline_of(const ta_ctx *cx, const struct future *future)
{
    if (future->flags & FUTURE_QUEUED)
        return future->deadline.due;
    return timer_is_set(&future->timer) ? tai_timers_due(&cx->timers, &future->timer) : 0;
}

static void back_off(ta_ctx *cx, struct retry *self, const ta_error *error)
{
    static const ta_step step = INTERNAL_STEP("ta_retrying", on_backoff_over);
    uint32_t wait_ms = next_wait_ms(cx, self);
    self->due = deadline_of(cx, self->link.outer);
    if (self->due && tai_loop_later(cx, wait_ms) >= self->due) {
        give_up(cx, self, error);
        return;
    }
    struct future *timer = tai_after_new(cx, wait_ms);
    if (!timer) {
        give_up(cx, self, &tai_out_of_memory);
        return;
    }
    tai_step_attach_internal(cx, timer, &step, self, 0);
    self->link.awaited = timer->slot.handle;
    self->may_have_run |= is_outcome_unknown(error);
    tai_error_free(self->earlier_error);
    self->earlier_error = tai_error_copy(error);
}

static int on_attempt_over(void *retry, ta_ctx *cx, const ta_error *error, const void *value,
                           const void *captures)
{
    (void)captures;
    struct retry *self = retry;
    self->link.awaited = 0;
    if (!error)
        tai_future_resolve(cx, self->link.outer, self->link.outer->type, value);
    else if (self->attempts < self->policy.max_attempts && is_safe(self, error))
        back_off(cx, self, error);
    else
        give_up(cx, self, error);
    return TA_OK;
}

/* The attempt needs a timer of its own only if its timeout comes before the outer deadline. */
static struct deadline bind_attempt(ta_ctx *cx, const struct retry *self, struct future *attempt)
{
    uint32_t timeout_ms = self->policy.attempt_timeout_ms;
    struct deadline own = {timeout_ms ? tai_loop_later(cx, timeout_ms) : 0, timeout_ms};
    if (!own.due || (self->due && self->due <= own.due))
        return (struct deadline){self->due, 0};
    tai_deadline_set(cx, attempt, own);
    return own;
}

static void send_attempt(ta_ctx *cx, struct retry *self)
{
    static const ta_step step = INTERNAL_STEP("ta_retrying", on_attempt_over);
    struct future *attempt = future_new(cx, self->link.outer->type);
    if (!attempt) {
        give_up(cx, self, &tai_out_of_memory);
        return;
    }
    attempt->flags |= self->link.outer->flags & FUTURE_BY_NAME;
    attempt->proxy_bits = RETRY_ATTEMPT;
    tai_step_attach_internal(cx, attempt, &step, self, 0);
    self->link.awaited = attempt->slot.handle;
    self->attempts++;

    struct outgoing_call outgoing =
        outgoing_call_of(self->call.method, self->call.arguments, attempt);
    outgoing.context = self->call.context;
    outgoing.deadline = bind_attempt(cx, self, attempt);
    if (attempt->state != FUTURE_PENDING)
        return;
    cx->copying.expands = self->call.expands;
    int status = turn_end_sending(cx, tai_send(cx, self->call.target, &outgoing));
    if (status != TA_OK && attempt->state == FUTURE_PENDING)
        tai_future_fail(cx, attempt, &cx->error.view);
}

/* Ending. */

static size_t format_message(char *text, size_t size, const struct retry *self, const char *message)
{
    const char *earlier = self->earlier_error ? self->earlier_error->message : "";
    bool is_news = *earlier && strcmp(earlier, message) != 0;
    return (size_t)snprintf(text, size, "%s (after %u attempt%s%s%.200s)", message,
                            (unsigned)self->attempts, self->attempts == 1 ? "" : "s",
                            is_news ? "; earlier: " : "", is_news ? earlier : "");
}

/* The future has just failed, perhaps by its own deadline. Without memory, its error stays as is.
 */
static void add_attempts_to_error(ta_ctx *cx, const struct retry *self, struct future *outer)
{
    const ta_error *error = outer->result.error;
    size_t name_size = strlen(error->name) + 1;
    size_t message_size = format_message(NULL, 0, self, error->message) + 1;
    ta_error *longer = arena_alloc(&cx->arena, sizeof *longer + name_size + message_size);
    if (!longer)
        return;
    char *name = memcpy(longer + 1, error->name, name_size);
    format_message(name + name_size, message_size, self, error->message);
    *longer = (ta_error){error->code, name, name + name_size};
    tai_hold_release(&outer->hold);
    outer->hold = tai_arena_hold(&cx->arena, cx->arena.serial);
    outer->result.error = longer;
}

static void set_outer(struct retry *self, struct future *outer)
{
    self->link.outer = outer;
    outer->proxy_bits |= RETRY_OUTER;
    outer->result.error = NULL; /* it stays so if the future is discarded */
    future_set_producer(outer, &self->link.producer);
}

/*
 * An actor's turn has left the outer future unused, so a background step takes its place. The
 * arguments become that step's captures, so that their memory is counted. Returns false if memory
 * runs out.
 */
static bool run_on_unused(ta_ctx *cx, struct retry *self)
{
    void *actor_name = (void *)turn_of(cx)->actor->behavior->name;
    struct future *outer = future_new(cx, self->link.outer->type);
    if (!outer) {
        tai_unused_step.run(actor_name, cx, &tai_out_of_memory, NULL, NULL);
        return false;
    }
    tai_step_attach_internal(cx, outer, &tai_unused_step, actor_name, 0);
    outer->flags |= (self->link.outer->flags & FUTURE_BY_NAME) | FUTURE_KEEPS_CAPTURES;
    outer->then.captures.pointer = self->call.arguments;
    if (turn_of(cx)->context.shared) {
        outer->flags |= FUTURE_CONTEXT;
        outer->then.context = call_context_retain(turn_of(cx)->context);
    }
    set_outer(self, outer);
    tai_background_add(cx, outer);
    if (self->due)
        tai_deadline_set(cx, outer, (struct deadline){self->due, 0});
    return true;
}

/* Discarding the outer future lets the attempt run on, as it would an ordinary ask. */
static void release(ta_ctx *cx, struct producer *producer)
{
    struct retry *self = container_of(producer, struct retry, link.producer);
    struct future *outer = self->link.outer;
    const ta_error *error = outer->state == FUTURE_FAILED ? outer->result.error : NULL;
    bool runs_on = outer->state != FUTURE_DONE && !error && !(outer->flags & FUTURE_CANCELS);
    if (runs_on && !outer->then.step && turn_of(cx)->actor && run_on_unused(cx, self))
        return;
    if (error && error->code != TA_ECANCELED && error->code != TA_EDEADLOCK)
        add_attempts_to_error(cx, self, outer);

    struct future *awaited = future_find(cx, self->link.awaited);
    if (awaited) {
        awaited->flags |= runs_on ? 0 : FUTURE_CANCELS;
        tai_future_discard(cx, awaited);
    }
    struct future *commit = future_find(cx, self->commit);
    if (commit)
        tai_future_discard(cx, commit);
    if (!future_is_unused(outer)) /* otherwise the arguments are its captures */
        ta_drop(cx, self->call.arguments);
    if (self->call.retains_target)
        tai_reference_release(cx, self->call.target);
    context_release(self->call.context.shared);
    tai_error_free(self->earlier_error);
    ta_free(self);
}

/* Starting. */

/* Returns why the call cannot be retried, or NULL if it can. */
static const char *obstacle_of(const struct outgoing_call *outgoing)
{
    if (!outgoing->future)
        return "a tell has no answer that says whether it ran; make it an ask";
    if (future_stream(outgoing->future))
        return "a stream may have delivered items already; open it again where it ended";
    if (outgoing->type->flags & (TA_FLAG_STREAMS | TA_FLAG_PROMISES))
        return "a stream or a promise among the arguments can be sent only once";
    return NULL;
}

static ta_retry_policy with_defaults(ta_retry_policy policy)
{
    if (!policy.max_attempts)
        policy.max_attempts = DEFAULT_ATTEMPTS;
    if (!policy.first_backoff_ms)
        policy.first_backoff_ms = DEFAULT_FIRST_BACKOFF_MS;
    if (!policy.max_backoff_ms)
        policy.max_backoff_ms = (uint32_t)size_max(DEFAULT_MAX_BACKOFF_MS, policy.first_backoff_ms);
    if (!policy.safe_errors)
        policy.safe_errors = "";
    return policy;
}

/* Returns false, with ta_last_error set, on failure. */
static bool keep_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing,
                      struct kept_call *call)
{
    struct named_call room;
    const void *arguments;
    call->method = tai_send_method_of(outgoing, &room, &arguments);
    call->arguments = tai_keep(cx, call->method->arguments, arguments,
                               cx->options.limits.max_decoded_bytes, &cx->error);
    if (!call->arguments)
        return false;
    call->target = to;
    call->retains_target = tai_reference_retain(cx, to);
    call->context = call_context_retain(outgoing->context);
    call->expands = cx->copying.expands;
    return true;
}

static int send_retrying(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    const char *obstacle = obstacle_of(outgoing);
    if (obstacle)
        return loop_fail(cx, TA_EINVAL, "ta_retrying: %s cannot be retried: %s", outgoing->name,
                         obstacle);
    const struct call_options *options = &core_loop(cx)->call_options;
    ta_retry_policy policy = with_defaults(options->policies[options->own - options->slots]);
    size_t names_size = strlen(policy.safe_errors) + 1;
    struct retry *self = tai_alloc_zeroed(size_add(sizeof *self, names_size));
    if (!self)
        return tai_error_no_memory(&cx->error);
    if (!keep_call(cx, to, outgoing, &self->call)) {
        ta_free(self);
        return tai_error_prefix(&cx->error, "ta_retrying: %s", outgoing->name);
    }
    self->link.producer.release = release;
    self->policy = policy;
    self->policy.safe_errors = memcpy(self->safe_errors, policy.safe_errors, names_size);
    self->backoff_ms = (uint32_t)u64_min(policy.first_backoff_ms, policy.max_backoff_ms);
    self->due = outgoing->deadline.due;
    set_outer(self, outgoing->future);
    if (turn_is_gated(cx))
        watch_commit(cx, self);
    send_attempt(cx, self);
    return TA_OK;
}

ta_ctx *ta_retrying(ta_ctx *given, const ta_retry_policy *policy)
{
    given = tai_call_options_set(given, OPTION_RETRY);
    struct call_options *options = &core_loop(loop_of(given))->call_options;
    options->policies[loop_tag(given)] = policy ? *policy : (ta_retry_policy){0};
    options->send_retrying = send_retrying;
    return given;
}
