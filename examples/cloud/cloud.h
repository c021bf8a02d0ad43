/*
 * The cloud's three interfaces. A page calls `cloud`, and gets a `member` when it logs in. Both
 * pass its calls on to the `board`, which alone holds what is shared and is not published.
 */
#ifndef CLOUD_H
#define CLOUD_H

#include <tellask/tellask.h>

enum {
    MOST_WORDS = 120,
    MOST_WORD_LETTERS = 40,
    MOST_NAME_LETTERS = 24,
    MOST_VOTES = 30,     /* of one name */
    MOST_VOTERS = 1000,  /* whose votes are remembered */
    MOST_WATCHERS = 800, /* fewer than that, so some voter is always away and can be forgotten */
    MOST_GUESTS = 400,   /* among the watchers */
    MOST_TABS = 16,      /* watchers of one name */
    MOST_NAMES_SHOWN = 50
};

TA_STRUCT(score, (ta_str, text), (uint32_t, votes));

/* What everyone sees. `online` counts those who have logged in and watch; `names` has the first. */
TA_STRUCT(view, (ta_list(score), words), (ta_list(ta_str), names), (uint32_t, online));

/* Where one name's votes have gone. */
TA_STRUCT(ballot, (ta_str, name), (ta_list(score), words), (uint32_t, votes_left));

/* What instances tell each other; see sharing.h. */
TA_STRUCT(record, (ta_str, name), (ta_list(score), words), (uint64_t, version),
          (uint64_t, last_seen));
TA_STRUCT(news, (uint32_t, from), (ta_list(record), records), (ta_list(ta_str), online));

/* `vote` adds the word if it is new. `watch` gives the view now, and the newest after a change. */
#define member_METHODS                      \
    TA_ASK(ballot, vote, (ta_str, word))    \
    TA_ASK(ballot, retract, (ta_str, word)) \
    TA_ASK(ballot, votes, TA_IDEMPOTENT)    \
    TA_STREAM(view, watch)                  \
    TA_ASK(void, logout)
TA_INTERFACE(member);

#define cloud_METHODS                             \
    TA_ASK(ta_ref(member), login, (ta_str, name)) \
    TA_STREAM(view, watch)
TA_INTERFACE(cloud);

/* It trusts that names and words are tidy. A guest's name is empty. */
#define board_METHODS                                       \
    TA_ASK(ballot, vote, (ta_str, name), (ta_str, word))    \
    TA_ASK(ballot, retract, (ta_str, name), (ta_str, word)) \
    TA_ASK(ballot, votes, (ta_str, name), TA_IDEMPOTENT)    \
    TA_STREAM(view, watch, (ta_str, name))
TA_INTERFACE(board);

/* These URLs are the command line's, and either may be NULL. */
int open_store(ta_ctx *cx, const char *url, const char *service);

/* `others` is shared with the other instances, or zero if this is the only one. */
ta_ref(board) start_board(ta_ctx *cx, ta_topic(news) others);
ta_ref(cloud) start_cloud(ta_ctx *cx, ta_ref(board) shared);

#endif
