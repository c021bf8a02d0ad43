/*
 * Makes up events. It reads each kind's own descriptor, and fills a field by its type and its name.
 */
#include "recording.h"

#include <stdio.h>

enum { MOST_FIELDS = 12, TEXT_BYTES = 96, COMMON_NUMBERS = 2 };

static const struct {
    const char *field;
    const char *words;
} vocabularies[] = {
    {"level", "info|info|info|info|debug|debug|warning|error"},
    {"host", "web-1|web-2|web-3|api-1|api-2|db-1|jobs-1"},
    {"user", "ada|alan|barbara|dennis|donald|edsger|frances|grace|józef|ken|linus|margaret"},
    {"browser", "Chrome|Edge|Firefox|Safari"},
    {"referrer", "direct|newsletter|search.example|social.example"},
    {"sort_order", "newest|price|rating|relevance"},
    {"element", "banner|buy-now|card|filter|menu"},
    {"button", "left|middle|right"},
    {"provider", "password|passkey|magic-link"},
    {"country", "BR|CA|DE|FR|IN|JP|NG|US"},
    {"currency", "CHF|EUR|GBP|USD"},
    {"carrier", "bicycle|courier|post|pickup"},
    {"coupon", "none|none|SPRING10|WELCOME"},
    {"card_brand", "credit|debit|prepaid"},
    {"outcome", "accepted|accepted|declined|pending"},
    {"warehouse", "north|south|harbour|airport"},
    {"language", "de|en|es|fr|ja"},
    {"verb", "GET|GET|POST|PUT|DELETE"},
    {"table", "carts|orders|products|reviews|users"},
    {"operation", "select|select|insert|update"},
    {"tier", "memory|disk|edge"},
    {"queue", "email|exports|images|invoices"},
    {"worker", "worker-1|worker-2|worker-3|worker-4"},
    {"collector", "young|old|full"},
    {"trigger", "allocation|idle|pressure"},
    {"service", "catalog|checkout|gateway|search"},
    {"stage", "canary|staging|production"},
    {"strategy", "rolling|blue-green|recreate"},
    {"error_kind", "timeout|refused|overflow|missing"},
    {"message", "could not reach the database|could not price the cart|could not send the receipt"},
    {"file_path", "src/cart.c|src/checkout.c|src/mail.c|src/search.c|src/storage.c"},
};

/* Each number has a range here. A double has two decimal places. */
static const struct range {
    const char *field;
    int32_t least, most;
} ranges[] = {
    {"load_ms", 80, 3000},
    {"scroll_depth", 0, 100},
    {"hits", 1, 400},
    {"best_score", 0, 1},
    {"page_number", 1, 5},
    {"x", 0, 1919},
    {"y", 0, 1079},
    {"attempts", 1, 3},
    {"risk", 0, 1},
    {"quantity", 1, 5},
    {"unit_price", 3, 150},
    {"total", 40, 400},
    {"item_count", 1, 8},
    {"tax", 3, 30},
    {"amount", 5, 400},
    {"gateway_ms", 90, 1500},
    {"weight", 1, 20},
    {"latitude", 45, 53},
    {"longitude", 2, 24},
    {"eta_days", 1, 7},
    {"stars", 1, 5},
    {"helpful_votes", 0, 40},
    {"photos", 0, 4},
    {"bytes_in", 200, 4000},
    {"bytes_out", 300, 60000},
    {"duration", 2, 400},
    {"rows", 0, 500},
    {"plan_cost", 1, 900},
    {"lock_wait_us", 0, 5000},
    {"ttl", 30, 3600},
    {"entry_bytes", 64, 65536},
    {"evictions", 0, 3},
    {"waited_ms", 0, 5000},
    {"ran_ms", 20, 30000},
    {"priority", 1, 5},
    {"pause", 1, 60},
    {"heap_before", 500, 900},
    {"heap_after", 150, 450},
    {"promoted", 0, 40},
    {"replicas", 2, 12},
    {"line", 10, 900},
    {"repeats", 1, 20},
};

static const int32_t statuses[] = {200, 200, 200, 200, 200, 200, 302, 400, 401, 404, 500, 503};

static const char nouns[] = "kettle|lamp|rucksack|notebook|teapot|bicycle|blanket|compass|easel|"
                            "hammock|lantern|mirror|pillow|radio|scarf|telescope";
static const char adjectives[] = "blue|small|sturdy|folding|wooden|quiet|bright|woollen|spare|old";
static const char remarks[] = "arrived today|is as described|is smaller than it looks|was a gift";

static uint64_t draw(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* Appends one of the words, which bars separate, and then `after`. */
static char *add_word(char *out, const char *words, const char *after, uint64_t *state)
{
    size_t count = 1;
    for (const char *c = words; *c; c++)
        count += *c == '|';
    for (size_t skipped = (size_t)(draw(state) % count); skipped > 0; skipped--)
        words += strcspn(words, "|") + 1;
    size_t size = strcspn(words, "|");
    memcpy(out, words, size);
    memcpy(out + size, after, strlen(after) + 1);
    return out + size + strlen(after);
}

static void make_text(char out[TEXT_BYTES], const char *field, uint64_t *state)
{
    for (size_t i = 0; i < sizeof vocabularies / sizeof *vocabularies; i++) {
        if (strcmp(vocabularies[i].field, field) == 0) {
            add_word(out, vocabularies[i].words, "", state);
            return;
        }
    }
    if (strstr(field, "_id")) {
        snprintf(out, TEXT_BYTES, "%016llx", (unsigned long long)draw(state));
    } else if (strstr(field, "path")) {
        out[0] = '/';
        char *end =
            add_word(add_word(out + 1, "api/v2|shop|help|account", "/", state), nouns, "/", state);
        snprintf(end, 8, "%u", (unsigned)(draw(state) % 100000));
    } else if (strcmp(field, "comment") == 0) {
        out = add_word(add_word(out, "the|my|this", " ", state), adjectives, " ", state);
        add_word(add_word(out, nouns, " ", state), remarks, "", state);
    } else {
        add_word(add_word(out, adjectives, " ", state), nouns, "", state);
    }
}

/* A number in the field's range, times `scale`. */
static int32_t make_number(const char *field, int32_t scale, uint64_t bits)
{
    if (strcmp(field, "status") == 0)
        return statuses[bits % (sizeof statuses / sizeof *statuses)];
    for (const struct range *each = ranges; each < ranges + sizeof ranges / sizeof *ranges; each++)
        if (strcmp(each->field, field) == 0)
            return each->least * scale +
                   (int32_t)(bits % (uint64_t)((each->most - each->least) * scale + 1));
    return 0;
}

static event make_event(uint32_t number, char texts[MOST_FIELDS][TEXT_BYTES])
{
    uint64_t state = number * 0x2545f4914f6cdd1dU;
    uint32_t choice = (uint32_t)(draw(&state) % ta_typeof(event)->count);
    const ta_type *kind = ta_typeof(event)->fields[choice].type;

    /* Every kind begins with the same fields. */
    event made = {(event_kind)(choice + 1),
                  {.click = {.number = number, .time = number * 7 + choice % 7}}};
    for (uint32_t i = COMMON_NUMBERS; i < kind->count; i++) {
        const ta_field *field = &kind->fields[i];
        void *value = (char *)&made.as + field->offset;
        uint64_t bits = draw(&state);
        if (field->type->kind == TA_KIND_STRING) {
            make_text(texts[i], field->name, &state);
            *(ta_str *)value = texts[i];
        } else if (field->type->kind == TA_KIND_DOUBLE) {
            *(double *)value = make_number(field->name, 100, bits) / 100.0;
        } else if (field->type->kind == TA_KIND_BOOL) {
            *(bool *)value = bits % 4 == 0;
        } else {
            *(int32_t *)value = make_number(field->name, 1, bits);
        }
    }
    if (kind == ta_typeof(failure))
        made.as.failure.level = made.as.failure.is_handled ? "warning" : "error";
    return made;
}

typedef struct {
    char unused;
} recorder;
TA_ACTOR(recorder, recording, TA_ASYNC(replay));

/* ta_push waits for room, so events are made only as fast as the page reads them. */
static int recorder_replay(recorder *self, ta_ctx *cx, ta_sink(event) out, uint32_t count)
{
    (void)self;
    char texts[MOST_FIELDS][TEXT_BYTES];
    for (uint32_t number = 0; number < count; number++)
        TA_TRY(ta_push(cx, event, out, make_event(number, texts)));
    return TA_OK;
}

ta_ref(recording) open_recording(ta_ctx *cx)
{
    return recorder_spawn(cx);
}
