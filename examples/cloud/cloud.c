/*
 * What pages call: the door, and a session actor for each login. They check what was typed, and
 * hold nothing but a name. While the board is busy they defer, so a flood slows others' calls but
 * does not fail them.
 */
#include "cloud.h"

#include "text.h"

/* TA_OK if the board has room. Otherwise the handler is to return this, and will run again. */
static int defer_if_busy(ta_ctx *cx, ta_ref(board) shared)
{
    ta_future(void) ready = ta_ready(cx, shared);
    return ta_status(cx, ready) == TA_LATER ? ta_defer(cx, ready) : TA_OK;
}

typedef struct {
    ta_ref(board) shared;
    char name[TEXT_BYTES(MOST_NAME_LETTERS)];
} session;
TA_ACTOR(session, member);

static int session_vote(session *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str word)
{
    char text[TEXT_BYTES(MOST_WORD_LETTERS)];
    TA_TRY(tidy_text(cx, "word", word, text, MOST_WORD_LETTERS));
    int status = defer_if_busy(cx, self->shared);
    return status == TA_OK ? ta_forward(cx, reply, board_vote(cx, self->shared, self->name, text))
                           : status;
}

static int session_retract(session *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str word)
{
    char text[TEXT_BYTES(MOST_WORD_LETTERS)];
    TA_TRY(tidy_text(cx, "word", word, text, MOST_WORD_LETTERS));
    int status = defer_if_busy(cx, self->shared);
    return status == TA_OK
               ? ta_forward(cx, reply, board_retract(cx, self->shared, self->name, text))
               : status;
}

static int session_votes(session *self, ta_ctx *cx, ta_promise(ballot) reply)
{
    int status = defer_if_busy(cx, self->shared);
    return status == TA_OK ? ta_forward(cx, reply, board_votes(cx, self->shared, self->name))
                           : status;
}

static int session_watch(session *self, ta_ctx *cx, ta_sink(view) out)
{
    int status = defer_if_busy(cx, self->shared);
    return status == TA_OK ? ta_forward(cx, out, board_watch(cx, self->shared, self->name))
                           : status;
}

static int session_logout(session *self, ta_ctx *cx, ta_promise(void) reply)
{
    (void)self;
    TA_TRY(ta_logout(cx));
    return ta_done(cx, reply);
}

typedef struct {
    ta_ref(board) shared;
} door;
TA_ACTOR(door, cloud);

static int door_login(door *self, ta_ctx *cx, ta_promise(ta_ref(member)) reply, ta_str name)
{
    session state = {.shared = self->shared};
    TA_TRY(tidy_text(cx, "name", name, state.name, MOST_NAME_LETTERS));
    if (strcmp(KEY_OF(state.name), "admin") == 0)
        return ta_fail(cx, reply, "cloud.denied", "nobody may log in as admin");

    ta_ref(member) own = ta_spawn(cx, session, &state);
    TA_TRY(own.id ? ta_login(cx, state.name, own) : TA_ENOMEM);
    return ta_reply(cx, ta_ref(member), reply, own);
}

static int door_watch(door *self, ta_ctx *cx, ta_sink(view) out)
{
    int status = defer_if_busy(cx, self->shared);
    return status == TA_OK ? ta_forward(cx, out, board_watch(cx, self->shared, "")) : status;
}

ta_ref(cloud) start_cloud(ta_ctx *cx, ta_ref(board) shared)
{
    return ta_spawn(cx, door, &(door){shared});
}
