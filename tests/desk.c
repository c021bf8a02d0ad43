#include "desk.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    desk_notes *notes;
    ta_ref(desk) next;
    bool has_stalled;
    int64_t eaten;
} desk_state;
TA_ACTOR(desk_state, desk);

ta_ref(desk) open_desk(ta_ctx *cx, desk_notes *notes, ta_ref(desk) next, uint32_t loop)
{
    return ta_spawn_with(cx, desk_state, &(desk_state){.notes = notes, .next = next},
                         &(ta_spawn_options){.loop = loop});
}

static ta_str report_of(ta_ctx *cx)
{
    const ta_peer *caller = ta_caller(cx);
    ta_str text = caller && caller->user ? caller->user : "-";
    for (size_t i = 0; ta_metadata_key(cx, i); i++)
        text = ta_fmt(cx, "%s %s=%s", text, ta_metadata_key(cx, i),
                      ta_metadata(cx, ta_metadata_key(cx, i)));
    return text;
}

static int add_note(const desk_state *self, ta_ctx *cx, ta_str text)
{
    desk_notes *notes = self->notes;
    size_t used = strlen(notes->text);
    snprintf(notes->text + used, sizeof notes->text - used, "%s;", text);
    notes->count++;
    notes->last_at = ta_now(cx);
    return TA_OK;
}

/* A tell has no promise. */
static int give(const desk_state *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text)
{
    return reply.id ? ta_reply(cx, ta_str, reply, text) : add_note(self, cx, text);
}

TA_STEP_OK(report_now, desk_state, void, (ta_promise(ta_str), reply))
{
    return give(self, cx, reply, report_of(cx));
}

TA_STEP_OK(report_after_text, desk_state, ta_str, (ta_promise(ta_str), reply))
{
    return give(self, cx, reply, report_of(cx));
}

TA_STEP_OK(give_text, desk_state, ta_str, (ta_promise(ta_str), reply))
{
    return give(self, cx, reply, value);
}

TA_STEP(report_at_end, desk_state, int64_t, (ta_promise(ta_str), reply))
{
    return error ? give(self, cx, reply, report_of(cx)) : TA_OK;
}

/* A task can only look up the keys that it knows. */
TA_TASK(report_in_task, ta_str)
{
    const ta_peer *caller = ta_task_caller(task);
    ta_str tenant = ta_task_metadata(task, "tenant");
    char *text = ta_task_alloc(task, 128);
    if (text)
        snprintf(text, 128, "%s%s%s", caller && caller->user ? caller->user : "-",
                 tenant ? " tenant=" : "", tenant ? tenant : "");
    *result = text;
    return text ? TA_OK : TA_ENOMEM;
}

static int desk_state_report(desk_state *self, ta_ctx *cx, ta_promise(ta_str) reply, look place)
{
    ta_ref(desk) next = self->next;
    switch (place) {
    case look_in_handler:
        return give(self, cx, reply, report_of(cx));
    case look_after_timer:
        return ta_then(self, cx, ta_after(cx, 5), report_now, reply);
    case look_after_ask:
        return ta_then(self, cx, desk_sleep(cx, next, 5), report_now, reply);
    case look_in_task:
        return ta_then(self, cx, ta_offload(cx, report_in_task), give_text, reply);
    case look_after_task:
        return ta_then(self, cx, ta_offload(cx, report_in_task), report_after_text, reply);
    case look_in_item:
        return ta_each(self, cx, desk_numbers(cx, next, 1), report_at_end, reply);
    case look_told_to_next:
        return give(self, cx, reply, ta_error_name(desk_note(cx, next, look_in_handler)));
    case look_passed_to_next:
        cx = ta_with_metadata(cx, "tenant", ta_metadata(cx, "tenant"));
        break;
    case look_added_for_next:
        cx = ta_with_metadata(cx, "via", "desk");
        break;
    case look_in_next:
        break;
    }
    return ta_then(self, cx, desk_report(cx, next, look_in_handler), give_text, reply);
}

static int desk_state_note(desk_state *self, ta_ctx *cx, look place)
{
    return desk_state_report(self, cx, (ta_promise(ta_str)){0}, place);
}

static int desk_state_login(desk_state *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name)
{
    int status = ta_login(cx, name, ta_nobody);
    return status == TA_OK ? give(self, cx, reply, report_of(cx)) : status;
}

static int desk_state_stall(desk_state *self, ta_ctx *cx, uint32_t ms)
{
    self->has_stalled = !self->has_stalled;
    return self->has_stalled ? ta_defer(cx, ta_after(cx, ms)) : TA_OK;
}

static int desk_state_next(desk_state *self, ta_ctx *cx, ta_promise(ta_ref(desk)) reply)
{
    return ta_reply(cx, ta_ref(desk), reply, self->next);
}

static int desk_state_sleep(desk_state *self, ta_ctx *cx, ta_promise(void) reply, uint32_t ms)
{
    (void)self;
    return ta_forward(cx, reply, ta_after(cx, ms));
}

TA_STEP(note_outcome, desk_state, void, (ta_promise(void), reply))
{
    add_note(self, cx, error ? error->name : "done");
    return ta_done(cx, reply);
}

TA_STEP_OK(ask_next, desk_state, void, (ta_promise(void), reply), (uint32_t, ms))
{
    return ta_then(self, cx, desk_sleep(cx, self->next, ms), note_outcome, reply);
}

static int desk_state_sleep_then_ask(desk_state *self, ta_ctx *cx, ta_promise(void) reply,
                                     uint32_t ms, uint32_t next_ms)
{
    return ta_then(self, cx, ta_after(cx, ms), ask_next, reply, next_ms);
}

TA_STEP_OK(push_number, desk_state, void, (ta_sink(int64_t), out), (int64_t, left))
{
    int status = ta_push(cx, int64_t, out, left);
    if (status != TA_OK || left == 1)
        return TA_OK;
    return ta_then(self, cx, ta_after(cx, 20), push_number, out, left - 1);
}

static int desk_state_numbers(desk_state *self, ta_ctx *cx, ta_sink(int64_t) out, int64_t count)
{
    return ta_then(self, cx, ta_after(cx, 20), push_number, out, count);
}

TA_STEP(count_item, desk_state, int64_t, (ta_promise(int64_t), reply))
{
    if (!error) {
        self->eaten++;
        return TA_OK;
    }
    int64_t eaten = self->eaten;
    self->eaten = 0;
    if (!reply.id)
        return add_note(self, cx, ta_fmt(cx, "%d %s", (int)eaten, error->name));
    return error->code == TA_END ? ta_reply(cx, int64_t, reply, eaten) : error->code;
}

static int desk_state_eat(desk_state *self, ta_ctx *cx, ta_promise(int64_t) reply,
                          ta_stream(int64_t) numbers)
{
    return ta_each(self, cx, numbers, count_item, reply);
}

static int desk_state_eat_later(desk_state *self, ta_ctx *cx, ta_promise(void) reply,
                                ta_stream(int64_t) numbers)
{
    ta_done(cx, reply);
    return desk_state_eat(self, cx, (ta_promise(int64_t)){0}, numbers);
}
