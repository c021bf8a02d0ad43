/*
 * The order in JSON, read into its struct and written from it.
 *
 *     codec-order ROUNDS        a race with simdjson On-Demand; a run is BATCH orders
 *     codec-order TASK COUNT    so many runs of one of our tasks, for counting instructions
 */
#include "../rpc/service.h"
#include "peer_ondemand.h"
#include "race.h"

enum { BATCH = 100, NUMBER = 100001 };

/* As tellask and JSON.stringify write it; with indentation; and as another program might. */
enum form { COMPACT, INDENTED, FOREIGN };

static const char foreign[] =
    "{\"attributes\": {\"channel\": \"web\", \"currency\": \"EUR\", \"warehouse\": "
    "\"rotterdam-2\"}, \"coupon\": \"WINTER-15\", \"created\": \"2024-03-01T09:30:00Z\", "
    "\"customer\": \"Zo\\u00eb M\\u00fcller-Lindstr\\u00f6m\", \"id\": 100001, \"lines\": ["
    "{\"price\": 89.99, \"quantity\": 2, \"sku\": \"KB-1042-BLK\", \"title\": "
    "\"Mechanical keyboard\"}, "
    "{\"price\": 24.95, \"quantity\": 3, \"sku\": \"MS-2210-GRY\", \"title\": \"Wireless mouse\"}, "
    "{\"price\": 9.49, \"quantity\": 4, \"sku\": \"CB-0307-2M\", \"title\": "
    "\"USB-C cable, braided, 2 m\"}, "
    "{\"price\": 279.01, \"quantity\": 5, \"sku\": \"MN-2701-QHD\", \"title\": "
    "\"27-inch monitor with adjustable stand\"}, "
    "{\"price\": 34.9, \"quantity\": 6, \"sku\": \"LP-0088-WHT\", \"title\": \"Desk lamp\"}], "
    "\"priority\": \"express\"}";

static ta_codec *codec;
static order original;
static order result;
static ta_bytes texts[ONDEMAND_TEXTS];
static ta_bytes written;

/* The order's strings have no escapes. */
static ta_bytes indented(ta_bytes compact)
{
    static char text[4096];
    char *out = text;
    int depth = 0;
    bool in_string = false;
    for (const char *in = compact.data; *in; in++) {
        in_string ^= *in == '"';
        if (!in_string && strchr("}]", *in))
            out += sprintf(out, "\n%*s", 2 * --depth, "");
        *out++ = *in;
        if (!in_string && strchr("{[,", *in))
            out += sprintf(out, "\n%*s", 2 * (depth += *in != ','), "");
        if (!in_string && *in == ':')
            *out++ = ' ';
    }
    return (ta_bytes){text, (size_t)(out - text)};
}

static void read_ours(enum form form)
{
    for (int i = 0; i < BATCH; i++)
        bench_check(ta_decode(codec, order, texts[form], &result) == TA_OK, "tellask reads");
    bench_check(ta_equal(order, &result, &original), "tellask's order");
}

static void read_theirs(enum form form)
{
    struct peer_order theirs;
    _Static_assert(sizeof theirs == sizeof result, "both fill the same struct");
    for (int i = 0; i < BATCH; i++)
        ondemand_read(form, &theirs);
    memcpy(&result, &theirs, sizeof result);
    bench_check(ta_equal(order, &result, &original), "simdjson's order");
}

#define READERS(name, form)         \
    static void name##_ours(void)   \
    {                               \
        read_ours(form);            \
    }                               \
    static void name##_theirs(void) \
    {                               \
        read_theirs(form);          \
    }

READERS(compact, COMPACT)
READERS(indented, INDENTED)
READERS(foreign, FOREIGN)

static void write_ours(void)
{
    for (int i = 0; i < BATCH; i++)
        bench_check(ta_encode(codec, order, &original, &written) == TA_OK, "tellask writes");
    bench_check(same_bytes(written, texts[COMPACT].data, texts[COMPACT].size), "the text");
}

static const struct task tasks[] = {
    {"compact json", compact_ours},   {"compact simdjson", compact_theirs},
    {"indented json", indented_ours}, {"indented simdjson", indented_theirs},
    {"foreign json", foreign_ours},   {"foreign simdjson", foreign_theirs},
    {"write json", write_ours},
};

enum { TASKS = sizeof tasks / sizeof *tasks };

static void repeat(const char *name, long count)
{
    const struct task *task = tasks;
    for (; strcmp(task->name, name) != 0; task++)
        bench_check(task + 1 < tasks + TASKS, "the task's name");
    for (; count > 0; count--)
        task->run();
}

int main(int argc, char **argv)
{
    static struct order_parts parts;
    bench_check(argc == 2 || argc == 3, "usage");
    codec = open_codec(TA_JSON);
    original = order_of(NUMBER, &parts);
    bench_check(ta_encode(codec, order, &original, &written) == TA_OK, "tellask writes");
    texts[COMPACT] = copy_of(written);
    texts[INDENTED] = indented(written);
    texts[FOREIGN] = (ta_bytes){foreign, sizeof foreign - 1};
    if (argc == 3) {
        repeat(argv[1], strtol(argv[2], NULL, 10));
        return 0;
    }
    for (size_t i = 0; i < ONDEMAND_TEXTS; i++)
        ondemand_load(i, texts[i].data, texts[i].size);
    race(tasks, TASKS, argv[1]);
    return 0;
}
