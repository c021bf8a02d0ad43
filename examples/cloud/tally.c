#include "tally.h"

static const char *const first_words[] = {
    "actors",       "agile",      "backpressure",  "big data",  "blockchain", "circle back",
    "cloud native", "deep dive",  "disruptive",    "edge",      "full stack", "game changer",
    "holistic",     "leverage",   "microservices", "moonshot",  "north star", "paradigm shift",
    "real time",    "serverless", "synergy",       "web scale", "zero copy",  "zero trust",
};

int tally_init(struct tally *tally, ta_ctx *cx)
{
    for (size_t i = 0; i < sizeof first_words / sizeof *first_words; i++)
        TA_TRY(ta_map_put(cx, entry_map, &tally->entries, KEY_OF(first_words[i]),
                          (entry){.text = first_words[i], .id = ++tally->last_id, .stays = true}));
    return TA_OK;
}

voter *tally_find(struct tally *tally, ta_ctx *cx, ta_str name)
{
    return ta_map_edit(cx, voter_map, &tally->voters, KEY_OF(name));
}

static uint32_t votes_for(const voter *who, const entry *word)
{
    uint32_t votes = 0;
    for (size_t i = 0; i < who->votes.count; i++)
        votes += who->votes.items[i] == word->id;
    return votes;
}

static int drop_unwanted_words(struct tally *tally, ta_ctx *cx)
{
    return ta_remove_if(cx, entry_map, &tally->entries, each,
                        each->value.votes == 0 && !each->value.stays);
}

static void take_all_back(struct tally *tally, ta_ctx *cx, voter *who)
{
    for (size_t i = 0; i < tally->entries.count; i++) {
        uint32_t votes = votes_for(who, &tally->entries.items[i].value);
        if (votes > 0)
            ta_map_edit(cx, entry_map, &tally->entries, tally->entries.items[i].key)->votes -=
                votes;
    }
    ta_clear(cx, ta_list(uint32_t), &who->votes);
    drop_unwanted_words(tally, cx);
}

static bool has_room_for(const struct tally *tally, ta_ctx *cx, ta_str text)
{
    return tally->entries.count < MOST_WORDS ||
           ta_map_get(cx, entry_map, &tally->entries, KEY_OF(text));
}

static int give(struct tally *tally, ta_ctx *cx, voter *who, ta_str text)
{
    ta_str key = KEY_OF(text);
    if (!ta_map_get(cx, entry_map, &tally->entries, key))
        TA_TRY(ta_map_put(cx, entry_map, &tally->entries, key,
                          (entry){.text = text, .id = ++tally->last_id}));
    entry *word = ta_map_edit(cx, entry_map, &tally->entries, key);
    TA_TRY(ta_list_append(cx, uint32_t, &who->votes, word->id));
    word->votes++;
    return TA_OK;
}

/* An empty ballot's version keeps older ballots out, so it counts for a little. */
uint64_t tally_claim_when_away(size_t votes, uint64_t last_seen, uint64_t version)
{
    return votes > 0 ? last_seen : version > 0;
}

static uint64_t claim_of(const voter *who)
{
    if (who->tabs > 0 || who->elsewhere > 0)
        return who->tabs > 0 ? CLAIM_HERE : CLAIM_ELSEWHERE;
    return tally_claim_when_away(who->votes.count, who->last_seen, who->version);
}

/* Forgets the voter with the lowest claim, if that is below this one. */
static bool make_room(struct tally *tally, ta_ctx *cx, uint64_t claim)
{
    const voter *least = &tally->voters.items[0].value;
    for (size_t i = 1; i < tally->voters.count; i++)
        if (claim_of(&tally->voters.items[i].value) < claim_of(least))
            least = &tally->voters.items[i].value;
    if (claim_of(least) >= claim)
        return false;
    take_all_back(tally, cx, tally_find(tally, cx, least->name));
    return ta_map_remove(cx, voter_map, &tally->voters, KEY_OF(least->name)) == TA_OK;
}

voter *tally_meet(struct tally *tally, ta_ctx *cx, ta_str name, uint64_t claim)
{
    if (!tally_find(tally, cx, name) &&
        (tally->voters.count < MOST_VOTERS || make_room(tally, cx, claim)))
        ta_map_put(cx, voter_map, &tally->voters, KEY_OF(name), (voter){.name = name});
    return tally_find(tally, cx, name);
}

uint64_t tally_stamp_after(const struct tally *tally, uint64_t stamp)
{
    return ((stamp >> MARK_BITS) + 1) << MARK_BITS | tally->mark;
}

/* NULL only if memory runs out. There are fewer watchers than voters, so one can be forgotten. */
static voter *admit_voter(struct tally *tally, ta_ctx *cx, ta_str name)
{
    voter *who = tally_meet(tally, cx, name, CLAIM_HERE);
    if (!who)
        return NULL;
    ta_assign(cx, ta_str, &who->name, name); /* if this fails, the earlier spelling stays */
    who->last_seen = tally->clock = tally_stamp_after(tally, tally->clock);
    return who;
}

int tally_vote(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text)
{
    if (!has_room_for(tally, cx, text))
        return ta_raise(cx, "cloud.full", "the cloud is full at %d words; vote for one of them",
                        MOST_WORDS);
    voter *who = admit_voter(tally, cx, name);
    if (who && who->votes.count == MOST_VOTES)
        return ta_raise(cx, "cloud.no_votes_left", "all your %d votes are cast; take one back",
                        MOST_VOTES);
    return who ? give(tally, cx, who, text) : TA_ENOMEM;
}

bool tally_recast(struct tally *tally, ta_ctx *cx, voter *who, ta_list(score) words)
{
    bool all_fit = true;
    take_all_back(tally, cx, who);
    for (size_t i = 0; i < words.count; i++)
        for (uint32_t vote = 0; vote < words.items[i].votes; vote++)
            all_fit &= has_room_for(tally, cx, words.items[i].text) &&
                       give(tally, cx, who, words.items[i].text) == TA_OK;
    return all_fit;
}

int tally_retract(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text)
{
    voter *who = tally_find(tally, cx, name);
    entry *word = ta_map_edit(cx, entry_map, &tally->entries, KEY_OF(text));
    for (size_t i = 0; who && word && i < who->votes.count; i++) {
        if (who->votes.items[i] == word->id) {
            TA_TRY(ta_list_swap_remove(cx, uint32_t, &who->votes, i));
            word->votes--;
            return drop_unwanted_words(tally, cx);
        }
    }
    return ta_raise(cx, "cloud.no_vote", "you have no vote on that word");
}

int tally_arrive(struct tally *tally, ta_ctx *cx, ta_str name)
{
    if (tally->watchers == MOST_WATCHERS || (!name[0] && tally->guests == MOST_GUESTS))
        return ta_raise(cx, "cloud.crowded", "too many people are watching; try again later");
    if (name[0]) {
        voter *who = admit_voter(tally, cx, name);
        if (!who)
            return TA_ENOMEM;
        if (who->tabs == MOST_TABS)
            return ta_raise(cx, "cloud.crowded", "this name has %d pages open; close one",
                            MOST_TABS);
        who->tabs++;
    } else {
        tally->guests++;
    }
    tally->watchers++;
    return TA_OK;
}

void tally_leave(struct tally *tally, ta_ctx *cx, ta_str name)
{
    if (name[0])
        admit_voter(tally, cx, name)->tabs--; /* a voter who watches is never forgotten */
    else
        tally->guests--;
    tally->watchers--;
}

view tally_view(const struct tally *tally, score words[MOST_WORDS], ta_str names[MOST_NAMES_SHOWN])
{
    view now = {.words = {words, tally->entries.count}, .names.items = names};
    for (size_t i = 0; i < tally->entries.count; i++)
        words[i] = (score){tally->entries.items[i].value.text, tally->entries.items[i].value.votes};
    for (size_t i = 0; i < tally->voters.count; i++) {
        const voter *who = &tally->voters.items[i].value;
        if (who->tabs + who->elsewhere > 0 && now.online++ < MOST_NAMES_SHOWN)
            names[now.names.count++] = who->name;
    }
    return now;
}

ballot tally_ballot(struct tally *tally, ta_ctx *cx, ta_str name, score words[MOST_WORDS])
{
    const voter *who = tally_find(tally, cx, name);
    ballot own = {name, {words, 0}, MOST_VOTES - (who ? (uint32_t)who->votes.count : 0)};
    for (size_t i = 0; who && i < tally->entries.count; i++) {
        const entry *word = &tally->entries.items[i].value;
        if (votes_for(who, word) > 0)
            words[own.words.count++] = (score){word->text, votes_for(who, word)};
    }
    return own;
}
