#include "support.h"

#include "base/features.h"
#include "loop/loop.h"

#include <pthread.h>
#include <stdalign.h>

struct memory memory;
char logged[16384];

static struct CMUnitTest tests[256];
static size_t test_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define MAX_BLOCK (SIZE_MAX > UINT32_MAX ? (uint64_t)1 << 34 : INT32_MAX)

struct header {
    alignas(max_align_t) size_t size;
};

static void *counted_alloc(void *user, size_t size)
{
    (void)user;
    pthread_mutex_lock(&lock);
    size_t number = ++memory.allocations;
    bool fails =
        memory.fail_at && number >= memory.fail_at && number - memory.fail_at <= memory.fail_span;
    struct header *header = fails || size > MAX_BLOCK ? NULL : malloc(sizeof *header + size);
    if (header) {
        header->size = size;
        memory.live_blocks++;
        memory.live_bytes += size;
        if (memory.live_bytes > memory.peak_bytes)
            memory.peak_bytes = memory.live_bytes;
    }
    pthread_mutex_unlock(&lock);
    return header ? header + 1 : NULL;
}

static void counted_free(void *user, void *block)
{
    (void)user;
    struct header *header = (struct header *)block - 1;
    pthread_mutex_lock(&lock);
    memory.live_blocks--;
    memory.live_bytes -= header->size;
    pthread_mutex_unlock(&lock);
    free(header);
}

bool all_is_freed(void)
{
    pthread_mutex_lock(&lock);
    bool is_freed = memory.live_blocks == 0;
    pthread_mutex_unlock(&lock);
    return is_freed;
}

static int before_test(void **state)
{
    (void)state;
    memory = (struct memory){0};
    logged[0] = '\0';
    return 0;
}

static int after_test(void **state)
{
    (void)state;
    if (memory.live_blocks == 0)
        return 0;
    print_error("%zu blocks are still allocated\n", memory.live_blocks);
    return -1;
}

void register_test(const char *name, CMUnitTestFunction test, const void *state)
{
    tests[test_count++] = (struct CMUnitTest){name, test, before_test, after_test, (void *)state};
}

static void gather(void *user, const char *line)
{
    (void)user;
    pthread_mutex_lock(&lock);
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s\n", line);
    pthread_mutex_unlock(&lock);
}

void ignore_log(void *user, const char *text)
{
    (void)user;
    (void)text;
}

ta_ctx *open_runtime(const ta_options *options)
{
    ta_options ours = options ? *options : (ta_options){0};
    ours.log = gather;
    return ta_open(&ours);
}

ta_ctx *allocating_as_usual(ta_ctx *cx)
{
    if (cx)
        cx->arena.is_checked = false;
    return cx;
}

bool build_offers(const char *url)
{
    return (HAS_TLS || !strstr(url, "cert=")) && (HAS_ZLIB || !strstr(url, "compress=on"));
}

const char *raw_listen_at(ta_ctx *cx, const char *route, ta_handle actor,
                          const ta_listen_options *options)
{
    static char url[512];
    size_t size = strcspn(route, "|");
    snprintf(url, sizeof url, "%.*s", (int)size, route);
    if (ta_raw_listen(cx, url, actor, options) != TA_OK)
        return NULL;
    const char *shown = "";
    for (size_t i = 0; ta_listener_url(cx, i); i++)
        shown = ta_listener_url(cx, i);
    snprintf(url, sizeof url, "%s%s%s", shown,
             !route[size]         ? ""
             : strchr(shown, '?') ? "&"
                                  : "?",
             route + size + (route[size] != '\0'));
    return url;
}

ta_bytes unhex(const char *digits)
{
    static uint8_t bytes[4096];
    size_t count = 0;
    for (; *digits; digits++) {
        const char *digit = strchr("0123456789abcdef", *digits);
        if (!digit)
            continue;
        unsigned value = (unsigned)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
        bytes[count / 2] = (uint8_t)(count % 2 ? bytes[count / 2] | value : value << 4);
        count++;
    }
    return (ta_bytes){bytes, count / 2};
}

ta_bytes test_data(const char *path)
{
    const char *root = getenv("TELLASK_TEST_DATA");
    if (!root) {
        print_message("skipped: TELLASK_TEST_DATA is not set\n");
        skip();
    }
    char whole[4096];
    snprintf(whole, sizeof whole, "%s/%s", root, path);
    FILE *file = fopen(whole, "rb");
    assert_non_null(file);
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    void *bytes = malloc(size + 1);
    assert_int_equal(fread(bytes, 1, size, file), size);
    fclose(file);
    return (ta_bytes){bytes, size};
}

const char *raw_json_of(const ta_type *type, const void *value)
{
    static char text[8192];
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    ta_bytes encoded;
    assert_ok(ta_raw_encode(json, type, value, &encoded));
    snprintf(text, sizeof text, "%s", (const char *)encoded.data);
    ta_codec_close(json);
    return text;
}

uint64_t next_random(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

int main(int argc, char **argv)
{
    ta_set_allocator(&(ta_allocator){counted_alloc, counted_free, NULL});
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL) != 0;
}
