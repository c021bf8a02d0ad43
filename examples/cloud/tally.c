#include "tally.h"

#include <unistd.h>

static const char *const first_words[] = {
    "actors",       "agile",      "backpressure",  "big data",  "blockchain", "circle back",
    "cloud native", "deep dive",  "disruptive",    "edge",      "full stack", "game changer",
    "holistic",     "leverage",   "microservices", "moonshot",  "north star", "paradigm shift",
    "real time",    "serverless", "synergy",       "web scale", "zero copy",  "zero trust",
};

int tally_init(struct tally *tally, ta_ctx *cx)
{
    if (getentropy(&tally->mark, sizeof tally->mark) != 0)
        tally->mark = (uint32_t)getpid();
    tally->mark &= (1U << MARK_BITS) - 1;
    if (tally->saved.entries.count > 0)
        return TA_OK;
    for (size_t i = 0; i < sizeof first_words / sizeof *first_words; i++)
        TA_TRY(ta_map_put(
            cx, entry_map, &tally->saved.entries, KEY_OF(first_words[i]),
            (entry){.text = first_words[i], .id = ++tally->saved.last_id, .stays = true}));
    return TA_OK;
}

const voter *tally_find(const struct tally *tally, ta_ctx *cx, ta_str name)
{
    return ta_map_get(cx, voter_map, &tally->saved.voters, KEY_OF(name));
}

static voter *edit_voter(struct tally *tally, ta_ctx *cx, ta_str name)
{
    return ta_map_edit(cx, voter_map, &tally->saved.voters, KEY_OF(name));
}

/* A higher stamp than this one, which no other instance makes. */
static uint64_t stamp_after(const struct tally *tally, uint64_t stamp)
{
    return ((stamp >> MARK_BITS) + 1) << MARK_BITS | tally->mark;
}

/* Words. */

static uint32_t votes_for(const voter *who, const entry *word)
{
    uint32_t votes = 0;
    for (size_t i = 0; i < who->votes.count; i++)
        votes += who->votes.items[i] == word->id;
    return votes;
}

static int drop_unwanted_words(struct tally *tally, ta_ctx *cx)
{
    return ta_remove_if(cx, entry_map, &tally->saved.entries, each,
                        each->value.votes == 0 && !each->value.stays);
}

static void take_all_back(struct tally *tally, ta_ctx *cx, voter *who)
{
    for (size_t i = 0; i < tally->saved.entries.count; i++) {
        uint32_t votes = votes_for(who, &tally->saved.entries.items[i].value);
        if (votes > 0)
            ta_map_edit(cx, entry_map, &tally->saved.entries, tally->saved.entries.items[i].key)
                ->votes -= votes;
    }
    ta_clear(cx, ta_list(uint32_t), &who->votes);
    drop_unwanted_words(tally, cx);
}

static bool has_room_for(const struct tally *tally, ta_ctx *cx, ta_str text)
{
    return tally->saved.entries.count < MOST_WORDS ||
           ta_map_get(cx, entry_map, &tally->saved.entries, KEY_OF(text));
}

static int give(struct tally *tally, ta_ctx *cx, voter *who, ta_str text)
{
    ta_str key = KEY_OF(text);
    if (!ta_map_get(cx, entry_map, &tally->saved.entries, key))
        TA_TRY(ta_map_put(cx, entry_map, &tally->saved.entries, key,
                          (entry){.text = text, .id = ++tally->saved.last_id}));
    entry *word = ta_map_edit(cx, entry_map, &tally->saved.entries, key);
    TA_TRY(ta_list_append(cx, uint32_t, &who->votes, word->id));
    word->votes++;
    return TA_OK;
}

/* Voters. A claim to a place is lower for a voter who would be missed less. */

#define CLAIM_HERE UINT64_MAX
#define CLAIM_ELSEWHERE (UINT64_MAX - 1)

static uint64_t claim_of(const struct tally *tally, ta_ctx *cx, ta_str key, size_t votes,
                         uint64_t last_seen)
{
    const watcher *online = ta_map_get(cx, watcher_map, &tally->presence.online, key);
    if (online)
        return online->tabs > 0 ? CLAIM_HERE : CLAIM_ELSEWHERE;
    return votes > 0 ? last_seen : 0;
}

/* Forgets the voter with the lowest claim, if that is below this one. */
static bool make_room(struct tally *tally, ta_ctx *cx, uint64_t claim)
{
    ta_str least = NULL;
    for (size_t i = 0; i < tally->saved.voters.count; i++) {
        ta_str key = tally->saved.voters.items[i].key;
        const voter *who = &tally->saved.voters.items[i].value;
        uint64_t own = claim_of(tally, cx, key, who->votes.count, who->last_seen);
        if (own < claim) {
            claim = own;
            least = who->name;
        }
    }
    if (!least)
        return false;
    take_all_back(tally, cx, edit_voter(tally, cx, least));
    return ta_map_remove(cx, voter_map, &tally->saved.voters, KEY_OF(least)) == TA_OK;
}

/* Finds or adds the voter of this name. NULL if all others have a better claim to a place. */
static const voter *meet(struct tally *tally, ta_ctx *cx, ta_str name, uint64_t claim)
{
    if (!tally_find(tally, cx, name) &&
        (tally->saved.voters.count < MOST_VOTERS || make_room(tally, cx, claim)))
        ta_map_put(cx, voter_map, &tally->saved.voters, KEY_OF(name), (voter){.name = name});
    return tally_find(tally, cx, name);
}

void tally_note_seen(struct tally *tally, ta_ctx *cx, ta_str name)
{
    voter *who = tally_find(tally, cx, name) ? edit_voter(tally, cx, name) : NULL;
    if (who)
        who->last_seen = tally->saved.clock = stamp_after(tally, tally->saved.clock);
}

int tally_vote(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text)
{
    if (!has_room_for(tally, cx, text))
        return ta_raise(cx, "cloud.full", "the cloud is full at %d words; vote for one of them",
                        MOST_WORDS);

    /* There are fewer watchers than voters, so one can always be forgotten. */
    const voter *known = meet(tally, cx, name, CLAIM_HERE);
    if (known && known->votes.count == MOST_VOTES)
        return ta_raise(cx, "cloud.no_votes_left", "all your %d votes are cast; take one back",
                        MOST_VOTES);
    tally_note_seen(tally, cx, name);
    voter *who = edit_voter(tally, cx, name);
    if (!who)
        return TA_ENOMEM;
    who->version = stamp_after(tally, who->version);
    return give(tally, cx, who, text);
}

int tally_retract(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text)
{
    const voter *known = tally_find(tally, cx, name);
    const entry *word = ta_map_get(cx, entry_map, &tally->saved.entries, KEY_OF(text));
    for (size_t i = 0; known && word && i < known->votes.count; i++) {
        if (known->votes.items[i] == word->id) {
            voter *who = edit_voter(tally, cx, name);
            TA_TRY(ta_list_swap_remove(cx, uint32_t, &who->votes, i));
            who->version = stamp_after(tally, who->version);
            ta_map_edit(cx, entry_map, &tally->saved.entries, KEY_OF(text))->votes--;
            return drop_unwanted_words(tally, cx);
        }
    }
    return ta_raise(cx, "cloud.no_vote", "you have no vote on that word");
}

/* Replaces a voter's votes. False if a word found no room. */
static bool recast(struct tally *tally, ta_ctx *cx, voter *who, ta_list(score) words)
{
    bool all_fit = true;
    take_all_back(tally, cx, who);
    for (size_t i = 0; i < words.count; i++)
        for (uint32_t vote = 0; vote < words.items[i].votes; vote++)
            all_fit &= has_room_for(tally, cx, words.items[i].text) &&
                       give(tally, cx, who, words.items[i].text) == TA_OK;
    return all_fit;
}

bool tally_merge(struct tally *tally, ta_ctx *cx, const record *heard)
{
    /* With the same idea of who was seen last, all instances forget the same voters. */
    if (heard->last_seen > tally->saved.clock)
        tally->saved.clock = heard->last_seen;
    uint64_t claim = claim_of(tally, cx, KEY_OF(heard->name), heard->words.count, heard->last_seen);
    const voter *known = meet(tally, cx, heard->name, claim);
    if (!known || (heard->version <= known->version && heard->last_seen <= known->last_seen))
        return false;

    voter *who = edit_voter(tally, cx, heard->name);
    if (heard->last_seen > who->last_seen)
        who->last_seen = heard->last_seen;
    if (heard->version <= who->version)
        return false;
    bool all_fit = recast(tally, cx, who, heard->words);
    who->version = all_fit ? heard->version : stamp_after(tally, heard->version);
    return true;
}

/* What people see. */

view tally_view(const struct tally *tally, score words[MOST_WORDS], ta_str names[MOST_NAMES_SHOWN])
{
    view now = {.words = {words, tally->saved.entries.count}, .names.items = names};
    for (size_t i = 0; i < tally->saved.entries.count; i++)
        words[i] = (score){tally->saved.entries.items[i].value.text,
                           tally->saved.entries.items[i].value.votes};
    now.online = (uint32_t)tally->presence.online.count;
    for (size_t i = 0; i < now.online && i < MOST_NAMES_SHOWN; i++)
        names[now.names.count++] = tally->presence.online.items[i].value.name;
    return now;
}

ballot tally_ballot(const struct tally *tally, ta_ctx *cx, ta_str name, score words[MOST_WORDS])
{
    const voter *who = tally_find(tally, cx, name);
    ballot own = {name, {words, 0}, MOST_VOTES - (who ? (uint32_t)who->votes.count : 0)};
    for (size_t i = 0; who && i < tally->saved.entries.count; i++) {
        const entry *word = &tally->saved.entries.items[i].value;
        if (votes_for(who, word) > 0)
            words[own.words.count++] = (score){word->text, votes_for(who, word)};
    }
    return own;
}
