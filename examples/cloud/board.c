/*
 * The one actor that holds what everyone shares, and tells the watchers when it changes.
 *
 * - However fast votes come, a view goes out at most once in PAUSE_MS.
 * - Each view is whole, so a watcher who is out of credit skips to the newest and holds nobody up.
 */
#include "sharing.h"

enum { PAUSE_MS = 50 };

typedef struct {
    struct tally *tally;
    struct sharing sharing;
    ta_topic(view) views;
    bool is_view_due;
} keeper;
TA_ACTOR(keeper, board, TA_ON_START(keeper_start), TA_ON_STOP(keeper_stop));

TA_STEP(publish, keeper, void)
{
    score words[MOST_WORDS];
    ta_str names[MOST_NAMES_SHOWN];
    self->is_view_due = false;
    return ta_publish(cx, view, self->views, tally_view(self->tally, words, names));
}

static void note_change(keeper *self, ta_ctx *cx)
{
    if (!self->is_view_due)
        self->is_view_due = ta_then(self, cx, ta_after(cx, PAUSE_MS), publish) == TA_LATER;
}

static int listen_to_others(keeper *self, ta_ctx *cx);

/* What is missed by falling behind, or with a lost server, will be said again. */
TA_STEP(hear, keeper, news)
{
    if (!error && sharing_hear(&self->sharing, cx, value))
        note_change(self, cx);
    if (error && (error->code == TA_ELIMIT || error->code == TA_ELOST))
        return listen_to_others(self, cx);
    if (error && error->code == TA_EDENIED) {
        ta_log(cx, "cannot hear the other instances: %s", error->message);
        ta_quit(cx, 1);
    }
    return TA_OK;
}

static int listen_to_others(keeper *self, ta_ctx *cx)
{
    ta_sink(news) sink;
    ta_stream(news) heard = ta_stream_open(cx, news, &sink);
    int status = ta_subscribe(cx, self->sharing.others, sink);
    return status < 0 ? status : ta_each(self, cx, heard, hear);
}

TA_STEP(tick, keeper, uint64_t)
{
    if (!error && sharing_tick(&self->sharing, cx))
        note_change(self, cx);
    return TA_OK;
}

static int keeper_start(keeper *self, ta_ctx *cx)
{
    self->tally = ta_alloc(sizeof *self->tally);
    self->views = ta_topic_open(cx, view, TA_SLOW_LATEST, 1);
    if (!self->tally || !self->views.id)
        return TA_ENOMEM;
    tally_init(self->tally);
    if (!self->sharing.others.id)
        return TA_OK;
    sharing_init(&self->sharing, self->tally);
    int status = listen_to_others(self, cx);
    if (status >= 0)
        status = ta_each(self, cx, ta_every(cx, TICK_MS), tick);
    return status < 0 ? status : TA_OK;
}

static void keeper_stop(keeper *self, ta_ctx *cx)
{
    (void)cx;
    ta_free(self->tally);
}

static int keeper_votes(keeper *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str name)
{
    score words[MOST_WORDS];
    return ta_reply(cx, ballot, reply, tally_ballot(self->tally, name, words));
}

static int keeper_vote(keeper *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str name, ta_str word)
{
    if (tally_vote(self->tally, cx, name, word) != TA_OK)
        return TA_EFAILED;
    sharing_tell_change(&self->sharing, cx, name);
    note_change(self, cx);
    return keeper_votes(self, cx, reply, name);
}

static int keeper_retract(keeper *self, ta_ctx *cx, ta_promise(ballot) reply, ta_str name,
                          ta_str word)
{
    if (tally_retract(self->tally, cx, name, word) != TA_OK)
        return TA_EFAILED;
    sharing_tell_change(&self->sharing, cx, name);
    note_change(self, cx);
    return keeper_votes(self, cx, reply, name);
}

TA_STEP(leave, keeper, void, (ta_str, name))
{
    tally_leave(self->tally, name);
    if (name[0])
        note_change(self, cx);
    return TA_OK;
}

/* To be online is to watch: the stream ends with a logout, a closed page or a lost channel. */
static int keeper_watch(keeper *self, ta_ctx *cx, ta_sink(view) out, ta_str name)
{
    if (tally_arrive(self->tally, cx, name) != TA_OK)
        return TA_EFAILED;
    int status = ta_then(self, cx, ta_canceled(cx, out), leave, name);
    if (status != TA_LATER) {
        tally_leave(self->tally, name);
        return status;
    }
    if (name[0])
        note_change(self, cx);

    score words[MOST_WORDS];
    ta_str names[MOST_NAMES_SHOWN];
    status = ta_push(cx, view, out, tally_view(self->tally, words, names));
    return status == TA_OK ? ta_subscribe(cx, self->views, out) : status;
}

ta_ref(board) start_board(ta_ctx *cx, ta_topic(news) others)
{
    return ta_spawn(cx, keeper, &(keeper){.sharing.others = others});
}
