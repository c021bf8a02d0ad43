#include "sharing.h"

#include <unistd.h>

enum {
    RECORDS_A_TICK = 24, /* the longest fit in a message, with the longest names of all watchers */
    ONLINE_TICKS = 10,
};

void sharing_init(struct sharing *sharing, struct tally *tally)
{
    sharing->tally = tally;
    if (getentropy(&tally->mark, sizeof tally->mark) != 0)
        tally->mark = (uint32_t)getpid();
    tally->mark &= (1U << MARK_BITS) - 1;
}

/* Telling. */

/* Nothing waits for a server that is behind or away, since all will be said again. */
static void say(struct sharing *sharing, ta_ctx *cx, news said)
{
    said.from = sharing->tally->mark;
    if (ta_status(cx, ta_ready(cx, sharing->others)) == TA_OK &&
        ta_publish(cx, news, sharing->others, said) != TA_OK)
        ta_log(cx, "%s", ta_last_error(cx)->message);
}

static record record_of(struct tally *tally, const struct voter *voter, score words[MOST_WORDS])
{
    return (record){voter->name, tally_ballot(tally, voter->name, words).words, voter->version,
                    voter->last_seen};
}

void sharing_tell_change(struct sharing *sharing, ta_ctx *cx, ta_str name)
{
    struct voter *voter = sharing->tally ? tally_find(sharing->tally, name) : NULL;
    if (!voter)
        return;
    voter->version = tally_stamp_after(sharing->tally, voter->version);
    score words[MOST_WORDS];
    record changed = record_of(sharing->tally, voter, words);
    say(sharing, cx, (news){.records = {&changed, 1}});
}

bool sharing_tick(struct sharing *sharing, ta_ctx *cx)
{
    struct tally *tally = sharing->tally;
    score words[RECORDS_A_TICK][MOST_WORDS];
    record records[RECORDS_A_TICK];
    size_t count = 0;
    for (size_t i = 0; i < MOST_VOTERS && count < RECORDS_A_TICK; i++) {
        const struct voter *voter = &tally->voters[sharing->next_row];
        sharing->next_row = (sharing->next_row + 1) % MOST_VOTERS;
        if (voter->version > 0) {
            records[count] = record_of(tally, voter, words[count]);
            count++;
        }
    }

    ta_str names[MOST_WATCHERS];
    news said = {.records = {records, count}, .online.items = names};
    bool has_anyone_left = false;
    for (struct voter *voter = tally->voters; voter < tally->voters + MOST_VOTERS; voter++) {
        if (voter->tabs > 0)
            names[said.online.count++] = voter->name;
        has_anyone_left |= voter->elsewhere > 0 && --voter->elsewhere == 0;
    }
    if (said.records.count + said.online.count > 0)
        say(sharing, cx, said);
    return has_anyone_left;
}

/* Hearing. Whoever may publish on the subject can say anything, so it is checked. */

static bool is_tidy(ta_ctx *cx, ta_str text, size_t most_letters)
{
    char tidied[TEXT_BYTES(MOST_WORD_LETTERS)];
    return tidy_text(cx, "text", text, tidied, most_letters) == TA_OK && strcmp(text, tidied) == 0;
}

static bool hear_record(struct sharing *sharing, ta_ctx *cx, const record *heard)
{
    struct tally *tally = sharing->tally;
    struct voter stranger = {.version = heard->version, .last_seen = heard->last_seen};
    for (size_t i = 0; i < heard->words.count; i++) {
        const score *word = &heard->words.items[i];
        if (word->votes > MOST_VOTES - stranger.spent ||
            !is_tidy(cx, word->text, MOST_WORD_LETTERS))
            return false;
        stranger.spent += word->votes;
    }
    if (heard->version == 0 ||
        tidy_text(cx, "name", heard->name, stranger.name, MOST_NAME_LETTERS) != TA_OK)
        return false;

    /* With the same idea of who was seen last, all instances forget the same voters. */
    tally->clock = heard->last_seen > tally->clock ? heard->last_seen : tally->clock;
    struct voter *voter = tally_meet(tally, &stranger);
    if (voter && heard->last_seen > voter->last_seen)
        voter->last_seen = heard->last_seen;
    if (!voter || heard->version <= voter->version)
        return false;
    voter->version = heard->version;
    if (!tally_recast(tally, voter, heard->words))
        sharing_tell_change(sharing, cx, voter->name);
    return true;
}

static bool hear_of_watcher(struct tally *tally, ta_ctx *cx, ta_str name)
{
    struct voter stranger = {.elsewhere = ONLINE_TICKS};
    if (tidy_text(cx, "name", name, stranger.name, MOST_NAME_LETTERS) != TA_OK)
        return false;
    struct voter *voter = tally_meet(tally, &stranger);
    bool is_new = voter && voter->elsewhere == 0;
    if (voter)
        voter->elsewhere = ONLINE_TICKS;
    return is_new;
}

bool sharing_hear(struct sharing *sharing, ta_ctx *cx, news heard)
{
    bool has_changed = false;
    if (heard.from == sharing->tally->mark)
        return false;
    for (size_t i = 0; i < heard.online.count && i < MOST_WATCHERS; i++)
        has_changed |= hear_of_watcher(sharing->tally, cx, heard.online.items[i]);
    for (size_t i = 0; i < heard.records.count && i < RECORDS_A_TICK; i++)
        has_changed |= hear_record(sharing, cx, &heard.records.items[i]);
    return has_changed;
}
