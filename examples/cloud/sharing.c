#include "sharing.h"

/* The longest fit in a message, with the longest names of all watchers. */
enum { RECORDS_A_TICK = 24 };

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
    const voter *who = sharing->tally ? tally_find(sharing->tally, cx, name) : NULL;
    if (!who)
        return;
    score words[MOST_WORDS];
    record changed = record_of(sharing->tally, cx, who, words);
    say(sharing, cx, (news){.records = {&changed, 1}});
}

bool sharing_tick(struct sharing *sharing, ta_ctx *cx)
{
    struct tally *tally = sharing->tally;
    score words[RECORDS_A_TICK][MOST_WORDS];
    record records[RECORDS_A_TICK];
    const voter_map *voters = &tally->saved.voters;
    size_t count = 0;
    for (; count < voters->count && count < RECORDS_A_TICK; count++) {
        sharing->last_sent = (sharing->last_sent + 1) % voters->count;
        records[count] =
            record_of(tally, cx, &voters->items[sharing->last_sent].value, words[count]);
    }

    ta_str names[MOST_WATCHERS];
    news said = {.records = {records, count}, .online.items = names};
    const watcher_map *online = &tally->presence.online;
    for (size_t i = 0; i < online->count; i++)
        if (online->items[i].value.tabs > 0)
            names[said.online.count++] = online->items[i].value.name;
    if (said.records.count + said.online.count > 0)
        say(sharing, cx, said);
    return presence_tick(&tally->presence, cx);
}

/* Hearing. Whoever may publish on the subject can say anything, so it is checked. */

static bool is_tidy(ta_ctx *cx, ta_str text, size_t most_letters)
{
    char tidied[TEXT_BYTES(MOST_WORD_LETTERS)];
    return tidy_text(cx, "text", text, tidied, most_letters) == TA_OK && strcmp(text, tidied) == 0;
}

static bool hear_record(struct sharing *sharing, ta_ctx *cx, const record *heard)
{
    uint32_t spent = 0;
    for (size_t i = 0; i < heard->words.count; i++) {
        const score *word = &heard->words.items[i];
        if (word->votes == 0 || word->votes > MOST_VOTES - spent ||
            !is_tidy(cx, word->text, MOST_WORD_LETTERS))
            return false;
        spent += word->votes;
    }
    if (heard->version == 0 || !is_tidy(cx, heard->name, MOST_NAME_LETTERS) ||
        !tally_merge(sharing->tally, cx, heard))
        return false;
    if (tally_find(sharing->tally, cx, heard->name)->version > heard->version)
        sharing_tell_change(sharing, cx, heard->name);
    return true;
}

bool sharing_hear(struct sharing *sharing, ta_ctx *cx, news heard)
{
    bool has_changed = false;
    if (heard.from == sharing->tally->mark)
        return false;
    for (size_t i = 0; i < heard.online.count && i < MOST_WATCHERS; i++)
        has_changed |= is_tidy(cx, heard.online.items[i], MOST_NAME_LETTERS) &&
                       presence_hear_of(&sharing->tally->presence, cx, heard.online.items[i]);
    for (size_t i = 0; i < heard.records.count && i < RECORDS_A_TICK; i++)
        has_changed |= hear_record(sharing, cx, &heard.records.items[i]);
    return has_changed;
}
