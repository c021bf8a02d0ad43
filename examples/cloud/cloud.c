/*
 * What pages call: the door, and the desk that is every login's `member`. They check what was
 * typed, and hold nothing. While the board is busy they defer, so a flood slows others' calls but
 * does not fail them.
 *
 * - A member's name is that of the caller's login. A client loses its reference with that login.
 * - The desk is a keyed actor, because a stored login keeps only a bound reference.
 */
#include "cloud.h"

#include "text.h"

/* TA_OK if the board has room. Otherwise the handler is to return this, and will run again. */
static int defer_if_busy(ta_ctx *cx, ta_ref(board) shared)
{
    ta_future(void) ready = ta_ready(cx, shared);
    return ta_status(cx, ready) == TA_LATER ? ta_defer(cx, ready) : TA_OK;
}

static int admit_member(ta_ctx *cx, ta_ref(board) shared, ta_str *name)
{
    *name = ta_caller(cx) ? ta_caller(cx)->user : NULL;
    return *name ? defer_if_busy(cx, shared) : ta_raise(cx, "cloud.denied", "log in first");
}

typedef struct {
    ta_ref(board) shared;
} desk;
TA_ACTOR(desk, member);

static int desk_vote(desk *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str word)
{
    char text[TEXT_BYTES(MOST_WORD_LETTERS)];
    TA_TRY(tidy_text(cx, "word", word, text, MOST_WORD_LETTERS));
    ta_str name;
    int status = admit_member(cx, self->shared, &name);
    return status == TA_OK ? ta_forward(cx, reply, board_vote(cx, self->shared, name, text))
                           : status;
}

static int desk_retract(desk *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str word)
{
    char text[TEXT_BYTES(MOST_WORD_LETTERS)];
    TA_TRY(tidy_text(cx, "word", word, text, MOST_WORD_LETTERS));
    ta_str name;
    int status = admit_member(cx, self->shared, &name);
    return status == TA_OK ? ta_forward(cx, reply, board_retract(cx, self->shared, name, text))
                           : status;
}

static int desk_votes(desk *self, ta_ctx *cx, ta_promise(ballot) reply)
{
    ta_str name;
    int status = admit_member(cx, self->shared, &name);
    return status == TA_OK ? ta_forward(cx, reply, board_votes(cx, self->shared, name)) : status;
}

static int desk_watch(desk *self, ta_ctx *cx, ta_sink(view) out)
{
    ta_str name;
    int status = admit_member(cx, self->shared, &name);
    return status == TA_OK ? ta_forward(cx, out, board_watch(cx, self->shared, name)) : status;
}

static int desk_logout(desk *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    TA_TRY(ta_logout(cx));
    return ta_done(cx, reply);
}

typedef struct {
    ta_ref(board) shared;
    ta_ref(member) members;
} door;
TA_ACTOR(door, cloud);

static int door_login(door *self, ta_ctx *cx, ta_promise(ta_ref(member)) reply, ta_str name)
{
    char text[TEXT_BYTES(MOST_NAME_LETTERS)];
    TA_TRY(tidy_text(cx, "name", name, text, MOST_NAME_LETTERS));
    if (strcmp(KEY_OF(text), "admin") == 0)
        return ta_fail(cx, reply, "cloud.denied", "nobody may log in as admin");

    TA_TRY(ta_login(cx, text, self->members));
    return ta_reply(cx, ta_ref(member), reply, self->members);
}

static int door_watch(door *self, ta_ctx *cx, ta_sink(view) out)
{
    int status = defer_if_busy(cx, self->shared);
    return status == TA_OK ? ta_forward(cx, out, board_watch(cx, self->shared, "")) : status;
}

ta_ref(cloud) start_cloud(ta_ctx *cx, ta_ref(board) shared)
{
    ta_keyed_options options = {.singleton = true, .concurrent = true};
    ta_ref(member) kind = ta_keyed_with(cx, desk, "desk", &(desk){shared}, &options);
    ta_ref(member) members = kind.id ? ta_bind_key(cx, kind, "desk") : kind;
    if (!members.id || ta_retain(cx, members) != TA_OK)
        return (ta_ref(cloud)){0};
    return ta_spawn(cx, door, &(door){shared, members});
}
