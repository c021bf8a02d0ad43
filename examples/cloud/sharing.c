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
    bool has_room = ta_status(cx, ta_ready(cx, sharing->others)) == TA_OK;
    if (has_room && ta_publish(cx, news, sharing->others, said) != TA_OK)
        ta_log(cx, "%s", ta_last_error(cx)->message);
}

static record record_of(struct tally *tally, ta_ctx *cx, const voter *who, score words[MOST_WORDS])
{
    return (record){who->name, tally_ballot(tally, cx, who->name, words).words, who->version,
                    who->last_seen};
}

void sharing_tell_change(struct sharing *sharing, ta_ctx *cx, ta_str name)
{
    voter *who = sharing->tally ? tally_find(sharing->tally, cx, name) : NULL;
    if (!who)
        return;
    who->version = tally_stamp_after(sharing->tally, who->version);
    score words[MOST_WORDS];
    record changed = record_of(sharing->tally, cx, who, words);
    say(sharing, cx, (news){.records = {&changed, 1}});
}

bool sharing_tick(struct sharing *sharing, ta_ctx *cx)
{
    struct tally *tally = sharing->tally;
    score words[RECORDS_A_TICK][MOST_WORDS];
    record records[RECORDS_A_TICK];
    size_t count = 0;
    for (size_t i = 0; i < tally->voters.count && count < RECORDS_A_TICK; i++) {
        sharing->last_sent = (sharing->last_sent + 1) % tally->voters.count;
        const voter *who = &tally->voters.items[sharing->last_sent].value;
        if (who->version > 0) {
            records[count] = record_of(tally, cx, who, words[count]);
            count++;
        }
    }

    ta_str names[MOST_WATCHERS];
    news said = {.records = {records, count}, .online.items = names};
    bool has_anyone_left = false;
    for (size_t i = 0; i < tally->voters.count; i++) {
        voter *who = ta_map_edit(cx, voter_map, &tally->voters, tally->voters.items[i].key);
        if (who->tabs > 0)
            names[said.online.count++] = who->name;
        has_anyone_left |= who->elsewhere > 0 && --who->elsewhere == 0;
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
    uint32_t spent = 0;
    for (size_t i = 0; i < heard->words.count; i++) {
        const score *word = &heard->words.items[i];
        if (word->votes > MOST_VOTES - spent || !is_tidy(cx, word->text, MOST_WORD_LETTERS))
            return false;
        spent += word->votes;
    }
    if (heard->version == 0 || !is_tidy(cx, heard->name, MOST_NAME_LETTERS))
        return false;

    /* With the same idea of who was seen last, all instances forget the same voters. */
    tally->clock = heard->last_seen > tally->clock ? heard->last_seen : tally->clock;
    voter *who = tally_meet(tally, cx, heard->name,
                            tally_claim_when_away(spent, heard->last_seen, heard->version));
    if (who && heard->last_seen > who->last_seen)
        who->last_seen = heard->last_seen;
    if (!who || heard->version <= who->version)
        return false;
    who->version = heard->version;
    if (!tally_recast(tally, cx, who, heard->words))
        sharing_tell_change(sharing, cx, who->name);
    return true;
}

static bool hear_of_watcher(struct tally *tally, ta_ctx *cx, ta_str name)
{
    if (!is_tidy(cx, name, MOST_NAME_LETTERS))
        return false;
    voter *who = tally_meet(tally, cx, name, CLAIM_ELSEWHERE);
    bool is_new = who && who->elsewhere == 0;
    if (who)
        who->elsewhere = ONLINE_TICKS;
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
