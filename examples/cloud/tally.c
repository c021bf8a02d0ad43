#include "tally.h"

#include <stdio.h>
#include <strings.h>

static const char *const first_words[] = {
    "actors",       "agile",      "backpressure",  "big data",  "blockchain", "circle back",
    "cloud native", "deep dive",  "disruptive",    "edge",      "full stack", "game changer",
    "holistic",     "leverage",   "microservices", "moonshot",  "north star", "paradigm shift",
    "real time",    "serverless", "synergy",       "web scale", "zero copy",  "zero trust",
};

void tally_init(struct tally *tally)
{
    memset(tally, 0, sizeof *tally);
    for (size_t i = 0; i < sizeof first_words / sizeof *first_words; i++) {
        snprintf(tally->entries[i].text, sizeof tally->entries[i].text, "%s", first_words[i]);
        tally->entries[i].stays = true;
    }
}

/* MOST_WORDS if there is none. */
static size_t find_word(const struct tally *tally, ta_str text)
{
    size_t row = 0;
    while (row < MOST_WORDS && strcasecmp(tally->entries[row].text, text) != 0)
        row++;
    return row;
}

struct voter *tally_find(struct tally *tally, ta_str name)
{
    for (size_t i = 0; i < MOST_VOTERS; i++)
        if (strcasecmp(tally->voters[i].name, name) == 0)
            return &tally->voters[i];
    return NULL;
}

static void take_back(struct tally *tally, struct voter *voter, size_t row)
{
    struct entry *entry = &tally->entries[row];
    voter->given[row]--;
    voter->spent--;
    if (--entry->votes == 0 && !entry->stays)
        entry->text[0] = '\0';
}

static void take_all_back(struct tally *tally, struct voter *voter)
{
    for (size_t row = 0; row < MOST_WORDS; row++)
        while (voter->given[row] > 0)
            take_back(tally, voter, row);
}

/* False if the word is new and the cloud is full. */
static bool give(struct tally *tally, struct voter *voter, ta_str text)
{
    size_t row = find_word(tally, text);
    if (row == MOST_WORDS) {
        if ((row = find_word(tally, "")) == MOST_WORDS)
            return false;
        snprintf(tally->entries[row].text, sizeof tally->entries[row].text, "%s", text);
    }
    tally->entries[row].votes++;
    voter->given[row]++;
    voter->spent++;
    return true;
}

/* Lower for one who would be missed less. An empty ballot's version keeps older ones out. */
static uint64_t claim_of(const struct voter *voter)
{
    if (voter->tabs > 0 || voter->elsewhere > 0)
        return UINT64_MAX - (voter->tabs == 0);
    return voter->spent > 0 ? voter->last_seen : voter->version > 0;
}

struct voter *tally_meet(struct tally *tally, const struct voter *stranger)
{
    struct voter *least = tally_find(tally, stranger->name);
    if (least)
        return least;
    least = tally->voters;
    for (size_t i = 1; i < MOST_VOTERS; i++)
        if (claim_of(&tally->voters[i]) < claim_of(least))
            least = &tally->voters[i];
    if (claim_of(least) >= claim_of(stranger))
        return NULL;
    take_all_back(tally, least);
    *least = (struct voter){0};
    memcpy(least->name, stranger->name, sizeof least->name);
    return least;
}

uint64_t tally_stamp_after(const struct tally *tally, uint64_t stamp)
{
    return ((stamp >> MARK_BITS) + 1) << MARK_BITS | tally->mark;
}

/* One who is here always finds room, since there are fewer watchers than rows. */
static struct voter *admit_voter(struct tally *tally, ta_str name)
{
    struct voter visitor = {.tabs = 1};
    snprintf(visitor.name, sizeof visitor.name, "%s", name);
    struct voter *voter = tally_meet(tally, &visitor);
    memcpy(voter->name, visitor.name, sizeof voter->name);
    voter->last_seen = tally->clock = tally_stamp_after(tally, tally->clock);
    return voter;
}

int tally_vote(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text)
{
    if (find_word(tally, text) == MOST_WORDS && find_word(tally, "") == MOST_WORDS)
        return ta_raise(cx, "cloud.full", "the cloud is full at %d words; vote for one of them",
                        MOST_WORDS);
    struct voter *voter = admit_voter(tally, name);
    if (voter->spent == MOST_VOTES)
        return ta_raise(cx, "cloud.no_votes_left", "all your %d votes are cast; take one back",
                        MOST_VOTES);
    give(tally, voter, text);
    return TA_OK;
}

bool tally_recast(struct tally *tally, struct voter *voter, ta_list(score) words)
{
    bool all_fit = true;
    take_all_back(tally, voter);
    for (size_t i = 0; i < words.count; i++)
        for (uint32_t vote = 0; vote < words.items[i].votes; vote++)
            all_fit &= give(tally, voter, words.items[i].text);
    return all_fit;
}

int tally_retract(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text)
{
    struct voter *voter = tally_find(tally, name);
    size_t row = find_word(tally, text);
    if (!voter || row == MOST_WORDS || voter->given[row] == 0)
        return ta_raise(cx, "cloud.no_vote", "you have no vote on that word");
    take_back(tally, voter, row);
    return TA_OK;
}

int tally_arrive(struct tally *tally, ta_ctx *cx, ta_str name)
{
    if (tally->watchers == MOST_WATCHERS || (!name[0] && tally->guests == MOST_GUESTS))
        return ta_raise(cx, "cloud.crowded", "too many people are watching; try again later");
    if (name[0]) {
        struct voter *voter = admit_voter(tally, name);
        if (voter->tabs == MOST_TABS)
            return ta_raise(cx, "cloud.crowded", "this name has %d pages open; close one",
                            MOST_TABS);
        voter->tabs++;
    } else {
        tally->guests++;
    }
    tally->watchers++;
    return TA_OK;
}

void tally_leave(struct tally *tally, ta_str name)
{
    if (name[0])
        admit_voter(tally, name)->tabs--;
    else
        tally->guests--;
    tally->watchers--;
}

view tally_view(const struct tally *tally, score words[MOST_WORDS], ta_str names[MOST_NAMES_SHOWN])
{
    view now = {.words.items = words, .names.items = names};
    for (size_t row = 0; row < MOST_WORDS; row++)
        if (tally->entries[row].text[0])
            words[now.words.count++] = (score){tally->entries[row].text, tally->entries[row].votes};
    for (size_t i = 0; i < MOST_VOTERS; i++)
        if (tally->voters[i].tabs + tally->voters[i].elsewhere > 0 &&
            now.online++ < MOST_NAMES_SHOWN)
            names[now.names.count++] = tally->voters[i].name;
    return now;
}

ballot tally_ballot(struct tally *tally, ta_str name, score words[MOST_WORDS])
{
    const struct voter *voter = tally_find(tally, name);
    ballot own = {name, {words, 0}, MOST_VOTES - (voter ? voter->spent : 0)};
    for (size_t row = 0; voter && row < MOST_WORDS; row++)
        if (voter->given[row] > 0)
            words[own.words.count++] = (score){tally->entries[row].text, voter->given[row]};
    return own;
}
