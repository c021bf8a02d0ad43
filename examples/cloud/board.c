/*
 * The one actor that holds what everyone shares, and tells the watchers when it changes.
 *
 * - It is durable, so nobody hears of a vote before that is on the disk.
 * - If a commit fails, it stops, and hears no other instance until a call loads it again.
 * - However fast votes come, a view goes out at most once in PAUSE_MS.
 * - Each view is whole, so a watcher who is out of credit skips to the newest and holds nobody up.
 */
#include "sharing.h"

#include <tellask/store.h>

enum { PAUSE_MS = 50 };

typedef struct {
    struct tally tally;
    struct sharing sharing;
    ta_topic(view) views;
    bool is_view_due;
} keeper;
TA_ACTOR(keeper, board, TA_DURABLE_MEMBER(election, tally.saved), TA_ON_START(keeper_start));

TA_DECLARE_STEP(publish, keeper, void);

static void note_change(keeper *self, ta_ctx *cx)
{
    if (!self->is_view_due)
        self->is_view_due = ta_then(self, cx, ta_after(cx, PAUSE_MS), publish) == TA_LATER;
}

TA_STEP(publish, keeper, void)
{
    score words[MOST_WORDS];
    ta_str names[MOST_NAMES_SHOWN];
    self->is_view_due = false;
    int status = ta_publish(cx, view, self->views, tally_view(&self->tally, words, names));
    if (status != TA_EFULL)
        return status;
    note_change(self, cx); /* too much is waiting for the disk */
    return TA_OK;
}

/* Hears the other instances until the subscription ends, and returns the reason. */
static int hear_others(keeper *self, ta_ctx *cx)
{
    ta_sink(news) sink;
    ta_stream(news) stream = ta_stream_open(cx, news, &sink);
    TA_TRY(ta_subscribe(cx, self->sharing.others, sink));
    for (uint64_t mark = ta_mark(cx);; ta_rewind(cx, mark)) {
        news heard;
        int status = ta_await(cx, ta_next(cx, stream), &heard);
        if (status != TA_OK)
            return status;
        if (sharing_hear(&self->sharing, cx, heard))
            note_change(self, cx);
    }
}

/* What is missed by falling behind, or with a lost server, will be said again. */
TA_ACTIVITY(listen_to_others, keeper)
{
    uint64_t mark = ta_mark(cx);
    int status;
    while ((status = hear_others(self, cx)) == TA_ELIMIT || status == TA_ELOST)
        ta_rewind(cx, mark);
    if (status == TA_EDENIED) {
        ta_log(cx, "cannot hear the other instances: %s", ta_last_error(cx)->message);
        ta_quit(cx, 1);
    }
    return TA_OK;
}

TA_STEP(tick, keeper, uint64_t)
{
    if (!error && sharing_tick(&self->sharing, cx))
        note_change(self, cx);
    return TA_OK;
}

static int keeper_start(keeper *self, ta_ctx *cx)
{
    self->views = ta_topic_open(cx, view, TA_SLOW_LATEST, 1);
    TA_TRY(self->views.id ? tally_init(&self->tally, cx) : TA_ENOMEM);
    if (!self->sharing.others.id)
        return TA_OK;
    self->sharing.tally = &self->tally;
    TA_TRY(ta_status(cx, ta_launch(self, cx, listen_to_others)));
    TA_TRY(ta_each(self, cx, ta_every(cx, TICK_MS), tick));
    return TA_OK;
}

static int keeper_votes(keeper *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str name)
{
    score words[MOST_WORDS];
    return ta_reply(cx, ballot, reply, tally_ballot(&self->tally, cx, name, words));
}

static int keeper_vote(keeper *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str name, ta_str word)
{
    TA_TRY(tally_vote(&self->tally, cx, name, word));
    sharing_tell_change(&self->sharing, cx, name);
    note_change(self, cx);
    return keeper_votes(self, cx, reply, name);
}

static int keeper_retract(keeper *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str name,
                          ta_str word)
{
    TA_TRY(tally_retract(&self->tally, cx, name, word));
    sharing_tell_change(&self->sharing, cx, name);
    note_change(self, cx);
    return keeper_votes(self, cx, reply, name);
}

TA_STEP(leave, keeper, void, (ta_str, name))
{
    presence_leave(&self->tally.presence, cx, name);
    tally_note_seen(&self->tally, cx, name);
    if (name[0])
        note_change(self, cx);
    return TA_OK;
}

/*
 * To be online is to watch. The stream ends with a logout, a closed page or a lost connection.
 * Hundreds of pages watch for hours, so this uses a step, which needs no stack.
 */
static int keeper_watch(keeper *self, ta_ctx *cx, ta_sink(view) out, ta_str name)
{
    TA_TRY(presence_arrive(&self->tally.presence, cx, name));
    int status = ta_then(self, cx, ta_canceled(cx, out), leave, name);
    if (status != TA_LATER) {
        presence_leave(&self->tally.presence, cx, name);
        return status;
    }
    if (name[0])
        note_change(self, cx);

    score words[MOST_WORDS];
    ta_str names[MOST_NAMES_SHOWN];
    TA_TRY(ta_push(cx, view, out, tally_view(&self->tally, words, names)));
    return ta_subscribe(cx, self->views, out);
}

ta_ref(board) start_board(ta_ctx *cx, ta_topic(news) others)
{
    ta_keyed_options options = {.singleton = true};
    ta_ref(board) kind =
        ta_keyed_with(cx, keeper, "board", &(keeper){.sharing.others = others}, &options);

    /* A first call loads it, so that it hears the other instances before any page has come. */
    if (!kind.id || ta_wait(cx, board_votes(cx, kind, ""), NULL) != TA_OK)
        return (ta_ref(board)){0};

    /* ta_ready needs a bound reference to tell whether there is room before a call. */
    ta_ref(board) shared = ta_bind_key(cx, kind, "board");
    return shared.id && ta_retain(cx, shared) == TA_OK ? shared : (ta_ref(board)){0};
}
