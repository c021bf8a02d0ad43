/*
 * The words and who has voted for them, as the board's owned state.
 *
 * - A word's votes are the sum of what the voters have given it. With its last vote it goes, unless
 *   the cloud began with it.
 * - Past MOST_VOTERS, the voter who has been away longest is forgotten, votes and all.
 * - Names and words that differ only in case are the same. A word keeps its first spelling.
 * - Each ta_map_edit of `saved` makes the board write to the disk, so a lookup uses ta_map_get.
 */
#ifndef TALLY_H
#define TALLY_H

#include "presence.h"
#include "text.h"

enum { MARK_BITS = 24 };

TA_STRUCT(entry, (ta_str, text), (uint32_t, id), (uint32_t, votes), (bool, stays));

TA_STRUCT(voter, (ta_str, name), (ta_list(uint32_t), votes), /* an entry's id for each vote */
          (uint64_t, last_seen), (uint64_t, version));       /* of `votes` */

/* The keys are from KEY_OF. */
TA_MAP(entry_map, ta_str, entry);
TA_MAP(voter_map, ta_str, voter);

TA_STRUCT(election, (entry_map, entries), (voter_map, voters), (uint32_t, last_id),
          (uint64_t, clock));

struct tally {
    election saved; /* the only part that is stored */
    struct presence presence;
    uint32_t mark; /* of this instance, below 2^MARK_BITS */
};

int tally_init(struct tally *tally, ta_ctx *cx);

/* These fail with an error for people to read, and then change no vote. */
int tally_vote(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text);
int tally_retract(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text);

/* If this name is a voter's, that voter has now been away for no time. */
void tally_note_seen(struct tally *tally, ta_ctx *cx, ta_str name);

/* NULL if there is none. The pointer is valid until the voters next change. */
const voter *tally_find(const struct tally *tally, ta_ctx *cx, ta_str name);

/*
 * Takes another instance's ballot of at most MOST_VOTES, if that is newer and its voter finds room.
 * Says whether it did. If a word finds no room, the ballot becomes a newer one without that word.
 */
bool tally_merge(struct tally *tally, ta_ctx *cx, const record *heard);

/* The results point into the tally and the arrays. */
view tally_view(const struct tally *tally, score words[MOST_WORDS], ta_str names[MOST_NAMES_SHOWN]);
ballot tally_ballot(const struct tally *tally, ta_ctx *cx, ta_str name, score words[MOST_WORDS]);

#endif
