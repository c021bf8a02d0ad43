/*
 * The words, who has voted for them and who is watching, in tables of a fixed size.
 *
 * - A word's votes are the sum of what the voters have given it. With its last vote it goes, unless
 *   the cloud began with it.
 * - When the voters' table is full, the one who has been away longest is forgotten, votes and all.
 * - Names and words that differ only in the case of ASCII letters are the same.
 */
#ifndef TALLY_H
#define TALLY_H

#include "cloud.h"
#include "text.h"

enum { MARK_BITS = 24 };

/* In both tables, a row with an empty text is free. */
struct entry {
    char text[TEXT_BYTES(MOST_WORD_LETTERS)];
    uint32_t votes;
    bool stays;
};

struct voter {
    char name[TEXT_BYTES(MOST_NAME_LETTERS)];
    uint8_t given[MOST_WORDS];
    uint32_t spent;
    uint32_t tabs;
    uint64_t last_seen;
    uint64_t version;   /* of `given`, among instances */
    uint32_t elsewhere; /* ticks for which it counts as online at another instance */
};

struct tally {
    struct entry entries[MOST_WORDS];
    struct voter voters[MOST_VOTERS];
    uint32_t watchers;
    uint32_t guests;
    uint64_t clock;
    uint32_t mark; /* of this instance, below 2^MARK_BITS */
};

void tally_init(struct tally *tally);

/* These fail with an error for people to read, and then change no vote. */
int tally_vote(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text);
int tally_retract(struct tally *tally, ta_ctx *cx, ta_str name, ta_str text);
int tally_arrive(struct tally *tally, ta_ctx *cx, ta_str name);

/* Once for each tally_arrive that succeeded. */
void tally_leave(struct tally *tally, ta_str name);

/* A higher stamp than this one, which no other instance makes. */
uint64_t tally_stamp_after(const struct tally *tally, uint64_t stamp);

/* NULL if there is none. */
struct voter *tally_find(struct tally *tally, ta_str name);

/* The row of this voter's name; or a blank one, unless all others have a better claim; or NULL. */
struct voter *tally_meet(struct tally *tally, const struct voter *stranger);

/* Replaces a voter's votes with at most MOST_VOTES. False if a word found no room. */
bool tally_recast(struct tally *tally, struct voter *voter, ta_list(score) words);

/* The results point into the tally and the arrays. */
view tally_view(const struct tally *tally, score words[MOST_WORDS], ta_str names[MOST_NAMES_SHOWN]);
ballot tally_ballot(struct tally *tally, ta_str name, score words[MOST_WORDS]);

#endif
