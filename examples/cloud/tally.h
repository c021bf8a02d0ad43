/*
 * The words, who has voted for them and who is watching, as the board's owned state.
 *
 * - A word's votes are the sum of what the voters have given it. With its last vote it goes, unless
 *   the cloud began with it.
 * - Past MOST_VOTERS, the voter who has been away longest is forgotten, votes and all.
 * - Names and words that differ only in case are the same. A word keeps its first spelling.
 */
#ifndef TALLY_H
#define TALLY_H

#include "cloud.h"
#include "text.h"

enum { MARK_BITS = 24 };

TA_STRUCT(entry, (ta_str, text), (uint32_t, id), (uint32_t, votes), (bool, stays));

TA_STRUCT(voter, (ta_str, name), (ta_list(uint32_t), votes), /* an entry's id for each vote */
          (uint32_t, tabs), (uint64_t, last_seen), (uint64_t, version), /* of `votes` */
          (uint32_t, elsewhere)); /* ticks for which it counts as online at another instance */

/* The keys are from KEY_OF. */
TA_MAP(entry_map, ta_str, entry);
TA_MAP(voter_map, ta_str, voter);

struct tally {
    entry_map entries;
    voter_map voters;
    uint32_t last_id;
    uint32_t watchers;
    uint32_t guests;
    uint64_t clock;
    uint32_t mark; /* of this instance, below 2^MARK_BITS */
};

int tally_init(struct tally *tally, ta_ctx *cx);

/* These fail with an error for people to read, and then change no vote. */
int tally_vote(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text);
int tally_retract(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text);
int tally_arrive(struct tally *tally, ta_ctx *cx, ta_str name);

/* Once for each tally_arrive that succeeded. */
void tally_leave(struct tally *tally, ta_ctx *cx, ta_str name);

/* A higher stamp than this one, which no other instance makes. */
uint64_t tally_stamp_after(const struct tally *tally, uint64_t stamp);

/* NULL if there is none. A pointer to a voter is valid until the next voter is added. */
voter *tally_find(struct tally *tally, ta_ctx *cx, ta_str name);

/* Finds or adds the voter of this name. NULL if all others have a better claim to a place. */
voter *tally_meet(struct tally *tally, ta_ctx *cx, ta_str name, uint64_t claim);

/* A claim is lower for a voter who would be missed less. */
#define CLAIM_HERE UINT64_MAX
#define CLAIM_ELSEWHERE (UINT64_MAX - 1)
uint64_t tally_claim_when_away(size_t votes, uint64_t last_seen, uint64_t version);

/* Replaces a voter's votes with at most MOST_VOTES. False if a word found no room. */
bool tally_recast(struct tally *tally, ta_ctx *cx, voter *who, ta_list(score) words);

/* The results point into the tally and the arrays. */
view tally_view(const struct tally *tally, score words[MOST_WORDS], ta_str names[MOST_NAMES_SHOWN]);
ballot tally_ballot(struct tally *tally, ta_ctx *cx, ta_str name, score words[MOST_WORDS]);

#endif
